"""Float matrix products, bags and classical models on awkward values."""

from typing import Any

import awkward
import numpy as np
from case import Array, Case, Value, cases
from onnx import TensorProto
from oracle import MEAN, SUM, Bags

ML = "ai.onnx.ml:"
LARGEST = 35


def sizes(c: Case) -> tuple[int, int, int]:
    return c.pick(1, c.dim(2, 40)), c.pick(c.size() + 1, 64, 300), c.pick(1, 2, 8, 37)


def product(c: Case, x: Array, weights: Array) -> Value:
    """x [rows, depth] by weights [columns, depth], in any spelling."""
    form = c.pick("MatMul", "MatMul", "float16", "Gemm", "Einsum")
    if form == "Gemm":
        return c.op("Gemm", c.feed(x), c.either(weights), transB=1)
    if form == "Einsum":
        return c.op("Einsum", c.feed(x), c.either(weights), equation="ik,jk->ij")
    if form == "float16":
        wide = c.op("Cast", c.constant(weights.T, np.float16), to=TensorProto.FLOAT)
        return c.op("MatMul", c.feed(x), wide)
    return c.op("MatMul", c.feed(x), c.either(weights.T))


def operands(c: Case, rows: int, depth: int, columns: int, largest: int) -> tuple[Array, Array]:
    weights, unused = awkward.weights(c, [columns, depth]), awkward.some(c, depth)
    weights[:: c.pick(1, 3), unused] = 0
    if c.run % 2:
        return awkward.facing(c, [rows, depth], -1, unused, largest), weights
    return awkward.data(c, [rows, depth], -1, largest), weights


@cases(40)
def matmul(c: Case) -> Value:
    rows, depth, columns = sizes(c)
    y = product(c, *operands(c, rows, depth, columns, LARGEST))
    for _ in range(c.integer(0, 3)):
        shape = c.pick([], [columns])
        op, other = c.pick(
            ("Mul", c.rng.uniform(-1, 1, shape) * c.pick(1, 1, 1e-6, 0)),
            ("Div", c.rng.uniform(1, 3, shape) * c.pick(1, 1e6)),
            ("Add", c.rng.uniform(-1, 1, shape) * c.pick(1, 1e-6, 1e6)),
        )
        y = c.op(op, y, c.constant(other, np.float32))
    if c.chance(0.3):
        y = c.op("Add", y, c.feed(awkward.data(c, [rows, columns])))
    return c.op("Relu", y) if c.chance(0.3) else y


@cases(8)
def factors_that_must_stay_apart(c: Case) -> Value:
    """Every step stays within float32's range, but the product of the constants does not."""
    rows, depth, columns = sizes(c)
    level, factor = c.pick((1e30, 1e-25), (1e-30, 1e25))
    x = (awkward.ordinary(c.run_rng, [rows, depth]) * level).astype(np.float32)
    y = product(c, x, awkward.weights(c, [columns, depth]))
    for op in (c.pick("Mul", "Div") for _ in range(2)):
        y = c.op(op, y, awkward.scalar(c, factor if op == "Mul" else 1 / factor))
    return y


@cases(30)
def counting(c: Case) -> Value:
    rows, depth, columns = sizes(c)
    divisor = c.pick(1, *awkward.DIVISORS)
    x = awkward.counts(c, [rows, depth]) * divisor
    y = product(c, x, awkward.whole_weights(c, [columns, depth]))
    if c.chance(0.3):
        y = c.op("Add", y, c.constant(c.rng.integers(-3, 4, columns) * divisor, np.float32))
    if c.chance(0.3):
        y = c.op("Mul", y, awkward.scalar(c, 3))
    y = c.op("Div", y, c.constant(np.full(c.pick([], [], [columns]), divisor), np.float32))
    return awkward.decided(c, y)


@cases(2)
def exact_division(c: Case) -> Value:
    divisor = c.pick(*awkward.DIVISORS)
    multiples = np.arange(1, c.dim(40, 70), dtype=np.float32)[:, None] * divisor
    y = c.op("MatMul", c.feed(multiples), c.constant(np.ones([1, 8], np.float32)))
    return c.op("Cast", c.op("Div", y, awkward.scalar(c, divisor)), to=TensorProto.INT64)


def bag_node(c: Case, table: Array, bags: Bags, mode: int) -> Value:
    c.expect(lambda oracle: oracle.pool(table, bags, mode), np.float32)
    inputs = [c.either(table), c.feed(bags.indices), c.feed(bags.bounds)]
    if bags.weights is not None:
        weights = c.feed(bags.weights)
        return c.op("ai.weft:EmbeddingBag", inputs[0], weights, *inputs[1:], HasEndOffset=1)
    options = {"operator": "embedding_bag", "mode": mode, "include_last_offset": 1}
    return c.multi("ATen", 4, *inputs, **options)[0]


@cases(10)
def bags(c: Case) -> Value:
    """One row is loud. Most bags lack it, and some give it the weight zero."""
    table = awkward.ordinary(c.rng, [40, c.pick(1, 7, 33)]).astype(np.float32)
    table[0] *= awkward.loudness(c.rng, LARGEST)
    bounds = np.cumsum([0, *c.run_rng.choice([0, 1, 3, 20], c.dim(8, 30))])
    indices = c.run_rng.integers(len(table), size=bounds[-1])
    if c.chance():
        return bag_node(c, table, Bags(indices, bounds), c.pick(SUM, MEAN))
    weights = np.where(indices == 0, 0, c.run_rng.uniform(-1, 1, len(indices)))
    return bag_node(c, table, Bags(indices, bounds, weights.astype(np.float32)), SUM)


@cases(4)
def bags_of_equal_integers(c: Case) -> Value:
    c.is_exact = True
    table = np.tile(c.rng.integers(-9, 9, c.pick(7, 33)), [5, 1]).astype(np.float32)
    bounds = np.cumsum([0, *c.run_rng.choice([0, 3, *awkward.DIVISORS], c.dim(4, 9))])
    bags = Bags(c.run_rng.integers(len(table), size=bounds[-1]), bounds)
    return bag_node(c, table, bags, c.pick(SUM, MEAN, MEAN))


@cases(12)
def linear_models(c: Case) -> list[Value]:
    rows, features, targets = sizes(c)
    # The normalizer squares its input.
    data, weights = operands(c, rows, features, targets, 15)
    x, first = c.feed(data), weights[0].tolist()
    model = {"coefficients": weights.ravel().tolist(), "intercepts": [c.pick(0.0, 0.5)] * targets}
    linear_kernel = {"rho": [0.0], "kernel_params": [0.0] * 3}
    return [
        c.op(ML + "LinearRegressor", x, targets=targets, **model),
        c.op(ML + "SVMRegressor", x, coefficients=first, **linear_kernel),
        c.op(ML + "Scaler", x, offset=[c.pick(0.0, 255.0)] * features, scale=first),
        c.op(ML + "Normalizer", x, norm=c.pick("L1", "L2")),
    ]


@cases(4)
def distant_support_vector(c: Case) -> Value:
    """A vector far from the rest adds nothing, and must take no digits from them."""
    count, features = c.integer(3, 20), c.integer(2, 20)
    vectors = c.rng.uniform(-1, 1, [count, features])
    vectors[c.integer(0, count - 1)] *= awkward.loudness(c.rng, 15)
    return c.op(
        ML + "SVMRegressor",
        c.feed(awkward.data(c, [c.dim(2, 30), features], largest=15)),
        kernel_type="RBF",
        kernel_params=[0.2, 0.0, 0.0],
        n_supports=count,
        support_vectors=vectors.ravel().tolist(),
        coefficients=c.rng.random(count).tolist(),
        rho=[0.0],
    )


@cases(6)
def unanimous_forest(c: Case) -> Value:
    """Every tree is one split with the same whole numbers for leaves, so their mean is whole."""
    trees = c.pick(*awkward.DIVISORS)
    nodes: dict[str, list[Any]] = {
        "nodes_nodeids": [0, 1, 2],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_featureids": [0, 0, 0],
        "nodes_values": [0.0, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        "target_nodeids": [1, 2],
        "target_ids": [0, 0],
        "target_weights": [1.0, c.pick(0.0, -2.0, 3.0)],
    }
    y = c.op(
        ML + "TreeEnsembleRegressor",
        c.feed(awkward.data(c, [c.dim(2, 40), 1])),
        n_targets=1,
        aggregate_function=c.pick("AVERAGE", "AVERAGE", "SUM"),
        nodes_treeids=np.repeat(range(trees), 3).tolist(),
        target_treeids=np.repeat(range(trees), 2).tolist(),
        **{name: column * trees for name, column in nodes.items()},
    )
    return awkward.decided(c, y)
