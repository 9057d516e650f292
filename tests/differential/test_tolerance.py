"""The tolerances judge every differential case, so they must be seen to be tight."""

from collections.abc import Callable
from typing import Any

import numpy as np
from case import Array, Case, Value
from generate import build_model, expected_outputs, tolerances
from tolerance import Tracer


def traced(build: Callable[[Case], Value]) -> Any:
    c = Case([1], 0)
    output = build(c)
    model = build_model([c], [output])
    [expected] = expected_outputs(model, [c])
    assert expected is not None
    return tolerances(Tracer(model, c.use_reference), c, expected)[0]


def floats(values: Any) -> Array:
    return np.array(values, np.float32)


def assert_share_of(
    bounds: Array, terms: Any, least: float = 0.7e-4, most: float = 1.01e-4
) -> None:
    assert np.all(bounds >= least * np.array(terms))
    assert np.all(bounds <= most * np.array(terms))


def test_a_product_is_judged_by_its_own_terms() -> None:
    x, w = floats([[1e30, 2, -2], [0, 0, 0]]), floats([[0, 1], [3, 0], [3, 0]])
    terms = [[12, 1e30], [0, 0]]
    assert_share_of(traced(lambda c: c.op("MatMul", c.feed(x), c.constant(w))), terms)
    gemm = traced(lambda c: c.op("Gemm", c.feed(x), c.constant(w.T), transB=1, alpha=-0.5))
    assert_share_of(2 * gemm, terms)


def test_an_outlier_loosens_only_the_windows_that_hold_it() -> None:
    x, w = floats([[[1, -1, 1e9, 1, -1, 0, 0]]]), floats([[[1, 1]]])
    bounds = traced(lambda c: c.op("Conv", c.feed(x), c.constant(w)))
    assert_share_of(bounds, [[[2, 1e9, 1e9, 2, 1, 0]]])


def test_packed_weights_are_decoded() -> None:
    def build(c: Case) -> Value:
        codes = c.constant([[[0x68] + [0x99] * 7]], np.uint8)  # 0, -2 and fourteen ones.
        inputs = [c.feed(floats([[1e9] + [1] * 15])), codes, c.constant(floats([0.5]))]
        return c.op("com.microsoft:MatMulNBits", *inputs, K=16, N=1, bits=4, block_size=16)

    assert_share_of(traced(build), [[8]])


def test_errors_pass_through_later_nodes() -> None:
    def build(c: Case) -> Value:
        y = c.op("MatMul", c.feed(floats([[500, -500], [1, -3]])), c.constant(floats([[1], [1]])))
        return c.op("Mul", c.op("Relu", c.op("Transpose", y)), c.constant(floats(10)))

    assert_share_of(traced(build), [[1e4, 0]])


def test_a_deep_graph_stays_tight() -> None:
    def build(c: Case) -> Value:
        y = c.input([4, 64], low=-1, high=1)
        for _ in range(20):
            y = c.op("MatMul", y, c.constant(np.linalg.qr(c.rng.normal(size=[64, 64]))[0], "f4"))
        return y

    assert traced(build).max() < 0.01


def test_a_masked_value_adds_nothing() -> None:
    def build(c: Case) -> Value:
        c.opset = 23
        keys, values = floats([[[[1], [1e30]]]]), floats([[[[2], [1e30]]]])
        inputs = [floats([[[[1]]]]), keys, values, np.array([[True, False]])]
        return c.op("Attention", *map(c.feed, inputs))

    assert_share_of(traced(build), 2)


def test_movements_and_steps_are_exact() -> None:
    x = floats([1, 2.5, 1e9])
    assert not traced(lambda c: c.op("Tile", c.feed(x), c.ints([2]))).any()
    assert not traced(lambda c: c.op("Floor", c.op("Mul", c.feed(x), c.feed(x)))).any()
    assert traced(lambda c: c.op("Cast", c.feed(x), to=7)) is None


def test_float16_may_round_either_way() -> None:
    bounds = traced(lambda c: c.op("Sqrt", c.feed([2, 0, 9], np.float16)))
    assert bounds.tolist() == [2**-10, 0, 2**-9]
