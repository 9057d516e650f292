"""RNN, GRU and LSTM, with every optional input and attribute."""

from typing import Any

import numpy as np
from case import Case, Value, cases

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


class Layer:
    """The sizes and the optional inputs of one layer."""

    def __init__(self, c: Case, op: str) -> None:
        direction = c.pick("forward", "reverse", "bidirectional")
        self.directions = 2 if direction == "bidirectional" else 1
        self.hidden, self.features = c.pick(c.size(), 33, 70), c.pick(c.size(), 40)
        self.width = GATES[op] * self.hidden
        self.attributes: dict[str, Any] = {"direction": direction, "hidden_size": self.hidden}
        steps, batch = c.dim(1, 6), c.dim(1, 8)
        self.x = c.input([steps, batch, self.features], low=-1, high=1)
        state = [self.directions, batch, self.hidden]
        self.optional = [
            c.weights([self.directions, 2 * self.width]) if c.chance(0.7) else None,
            c.input([batch], np.int32, 1, steps) if c.chance(0.4) else None,
            c.input(state, low=-1, high=1) if c.chance() else None,
        ]
        if op == "LSTM":
            self.optional += [
                c.input(state, low=-1, high=1) if c.chance() else None,
                c.weights([self.directions, 3 * self.hidden]) if c.chance(0.3) else None,
            ]


@cases(50)
def layer(c: Case) -> list[Value]:
    op = c.pick(*GATES)
    c.opset = c.pick(7, 14, 22)
    made = Layer(c, op)
    weights = [
        c.either(c.rng.uniform(-0.3, 0.3, [made.directions, made.width, depth]), np.float32)
        for depth in (made.features, made.hidden)
    ]
    made.attributes["clip"] = c.pick(None, None, 0.7)
    if op != "RNN":
        made.attributes["linear_before_reset" if op == "GRU" else "input_forget"] = c.pick(0, 1)
    if c.chance(0.3):
        names = ["HardSigmoid", "Softsign", "Tanh"][: max(GATES[op] - 1, 1)]
        made.attributes |= {
            "activations": names * made.directions,
            "activation_alpha": [0.3] * made.directions,
            "activation_beta": [0.4] * made.directions,
        }
    count = 3 if op == "LSTM" else 2
    outputs = c.multi(op, count, made.x, *weights, *made.optional, **made.attributes)
    return outputs[c.pick(0, 1) :]


@cases(10)
def quantized(c: Case) -> list[Value]:
    """One step: after more, a code that rounds the other way would outweigh the tolerance."""
    made = Layer(c, "LSTM")
    c.feeds[made.x] = c.feeds[made.x][:1]
    if lengths := made.optional[1]:
        c.feeds[lengths] = np.ones_like(c.feeds[lengths])
    dtype = c.pick(np.int8, np.uint8)
    middle = 128 if dtype == np.uint8 else 0
    coding_shape = c.pick([made.directions], [made.directions, made.width])
    weights, codings = [], []
    for depth in (made.features, made.hidden):
        # Seven bits, as onnxruntime's kernel for x86 saturates on more.
        weights.append(
            c.weights([made.directions, depth, made.width], dtype, middle - 63, middle + 63)
        )
        codings.append(c.weights(coding_shape, low=0.001, high=0.005))
        codings.append(c.constant(np.full(coding_shape, middle), dtype))
    inputs = [made.x, *weights, *made.optional, *codings]
    return c.multi("com.microsoft:DynamicQuantizeLSTM", 3, *inputs, **made.attributes)
