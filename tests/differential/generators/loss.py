"""The two classification losses."""

import numpy as np
from case import Case, Value, cases


@cases(12)
def losses(c: Case) -> list[Value]:
    classes, batch = c.integer(2, 6), c.dim(3)
    inner = c.shape(c.integer(0, 2), low=1, high=4)
    ignored = c.pick(None, -100, 0)
    labels = c.run_rng.integers(0, classes, [batch, *inner])
    if ignored is not None:
        labels[c.run_rng.random(labels.shape) < 0.3] = ignored
    labels.flat[0] = 1
    inputs = [
        c.input([batch, classes, *inner]),
        c.feed(labels, np.int64),
        c.weights([classes], low=0.5, high=2) if c.chance() else None,
    ]
    options = {"reduction": c.pick(None, "mean", "sum", "none"), "ignore_index": ignored}
    return [
        c.op("NegativeLogLikelihoodLoss", *inputs, **options),
        *c.multi("SoftmaxCrossEntropyLoss", c.pick(1, 2), *inputs, **options),
    ]
