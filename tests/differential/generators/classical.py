"""The ai.onnx.ml domain: trees, linear models, support vector machines and preprocessing."""

from collections import defaultdict
from typing import Any

import numpy as np
from case import Case, Value, cases

ML = "ai.onnx.ml"
MODES = ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")
MEMBER = 6
WORDS = ["", "a", "weft", "größe", "b"]

Columns = defaultdict[str, list[Any]]


def floats(c: Case, count: int, low: float = -1, high: float = 1) -> list[float]:
    return [float(value) for value in c.rng.uniform(low, high, count)]


def labels(c: Case, count: int, integers: str = "classlabels_ints") -> dict[str, Any]:
    if c.chance():
        return {"classlabels_strings": [f"class {i}" for i in range(count)]}
    return {integers: [7 * i - 3 for i in range(count)]}


def tree_input(c: Case, features: int, dtype: Any) -> Value:
    """Whole numbers, so that many are equal to a threshold; and NaN and infinities."""
    values = c.run_rng.choice([-2, -1, 0, 1, 2, np.nan, np.inf, -np.inf], [c.dim(0, 300), features])
    return c.feed(values, dtype)


def add_row(columns: Columns, **row: Any) -> None:
    for name, value in row.items():
        columns[name].append(value)


def numbered_trees(c: Case, prefix: str, targets: list[int], least: float) -> Columns:
    columns: Columns = defaultdict(list)
    for tree in range(c.integer(1, 12)):
        inner = c.integer(0, 15)
        for node in range(2 * inner + 1):
            is_leaf = node >= inner
            add_row(
                columns,
                nodes_treeids=tree,
                nodes_nodeids=node,
                nodes_modes="LEAF" if is_leaf else f"BRANCH_{c.pick(*MODES)}",
                nodes_featureids=c.integer(0, 3),
                nodes_values=c.pick(-1.0, 0.0, 0.5, 1.0, np.inf, -np.inf),
                nodes_missing_value_tracks_true=c.integer(0, 1),
                nodes_truenodeids=0 if is_leaf else 2 * node + 1,
                nodes_falsenodeids=0 if is_leaf else 2 * node + 2,
            )
            for target in targets if is_leaf else []:
                vote = {"treeids": tree, "nodeids": node, "ids": target}
                add_row(columns, **{f"{prefix}_{name}": value for name, value in vote.items()})
                columns[f"{prefix}_weights"] += floats(c, 1, least, 0.2)
    return columns


@cases(12)
def tree_regressor(c: Case) -> Value:
    c.domains[ML] = c.pick(1, 3)
    targets = c.integer(1, 3)
    return c.op(
        f"{ML}:TreeEnsembleRegressor",
        tree_input(c, c.pick(4, 6), np.float32),
        n_targets=targets,
        aggregate_function=c.pick(None, "SUM", "AVERAGE", "MIN", "MAX"),
        base_values=c.pick(None, floats(c, targets)),
        post_transform=c.pick("NONE", "SOFTMAX", "LOGISTIC") if targets > 1 else None,
        **numbered_trees(c, "target", list(range(targets)), -0.2),
    )


@cases(12)
def tree_classifier(c: Case) -> list[Value]:
    """Two classes come as converters write them: with one probability, or with one margin."""
    c.domains[ML] = c.pick(1, 3)
    classes = c.pick(2, 2, 3, 5)
    is_boosted = c.chance()
    targets = list(range(classes)) if classes > 2 else [0]
    columns = numbered_trees(c, "class", targets, -0.2 if is_boosted else 0)
    columns["class_weights"][0] = -0.1 if is_boosted else 0.1
    transforms = ["LOGISTIC"] if classes == 2 else ["SOFTMAX", "SOFTMAX_ZERO", "LOGISTIC"]
    return c.multi(
        f"{ML}:TreeEnsembleClassifier",
        2,
        tree_input(c, 4, c.pick(np.float32, np.float64)),
        base_values=floats(c, len(targets)) if is_boosted else None,
        post_transform=c.pick("NONE", *transforms) if is_boosted else None,
        **labels(c, classes, "classlabels_int64s"),
        **columns,
    )


@cases(12)
def tree_ensemble(c: Case) -> Value:
    c.domains[ML] = 5
    c.use_reference = True
    dtype, targets = c.pick(np.float32, np.float64), c.integer(1, 3)
    columns: Columns = defaultdict(list)
    members: list[float] = []
    for _ in range(c.integer(1, 6)):
        root, inner = len(columns["nodes_modes"]), c.integer(1, 7)
        columns["tree_roots"].append(root)
        for node in range(inner):
            # The reference reads sets depth first, and takes a member of 0 for the end of one.
            mode = c.pick(MEMBER, c.integer(0, 5)) if node in (0, 1, 3) else c.integer(0, 5)
            if mode == MEMBER:
                members += [*c.rng.permutation([-2, -1, 1, 2])[: c.integer(1, 3)], np.nan]
            add_row(
                columns,
                nodes_modes=mode,
                nodes_featureids=c.integer(0, 3),
                nodes_splits=c.pick(-1, 0, 0.5, 1),
                nodes_missing_value_tracks_true=c.integer(0, 1),
            )
            for side, child in (("true", 2 * node + 1), ("false", 2 * node + 2)):
                is_leaf = child >= inner
                position = len(columns["leaf_weights"]) if is_leaf else root + child
                columns[f"nodes_{side}leafs"].append(int(is_leaf))
                columns[f"nodes_{side}nodeids"].append(position)
                if is_leaf:
                    target = c.integer(0, targets - 1)
                    add_row(columns, leaf_weights=floats(c, 1)[0], leaf_targetids=target)
    types = {"nodes_modes": np.uint8, "nodes_splits": dtype, "leaf_weights": dtype}
    tensors = {name: c.tensor(columns[name], kind) for name, kind in types.items()}
    return c.op(
        f"{ML}:TreeEnsemble",
        tree_input(c, 4, dtype),
        n_targets=targets,
        aggregate_function=c.pick(0, 1),
        membership_values=c.tensor(members, dtype) if members else None,
        **{**columns, **tensors},
    )


@cases(8)
def linear(c: Case) -> list[Value]:
    features, classes = c.integer(1, 20), c.integer(2, 5)
    shape = [c.dim(1, 200), features]
    model = {"coefficients": floats(c, classes * features), "intercepts": floats(c, classes)}
    return [
        c.op(f"{ML}:LinearRegressor", c.input(shape), targets=classes, **model),
        *c.multi(
            f"{ML}:LinearClassifier",
            2,
            c.input(shape, c.pick(np.float32, np.float64, np.int64)),
            post_transform=c.pick("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"),
            **labels(c, classes),
            **model,
        ),
    ]


@cases(6)
def linear_on_sparse_rows(c: Case) -> Value:
    """Rows from all zeros to none, side by side."""
    features, targets = c.integer(256, 1500), c.integer(2, 5)
    shape = [c.dim(1, 40), features]
    shares = c.run_rng.choice([0, 0.01, 0.06, 0.1, 1], [shape[0], 1])
    x = c.run_rng.uniform(-1, 1, shape) * (c.run_rng.random(shape) < shares)
    model = {"coefficients": floats(c, targets * features), "intercepts": floats(c, targets)}
    return c.op(f"{ML}:LinearRegressor", c.feed(x, np.float32), targets=targets, **model)


@cases(2)
def probit(c: Case) -> Value:
    x = c.input([c.dim(1), 1], low=0.01, high=0.45)
    return c.op(
        f"{ML}:LinearRegressor",
        x,
        targets=2,
        coefficients=[1.0, -1.0],
        intercepts=[0.0, 1.0],
        post_transform="PROBIT",
    )


def kernel(c: Case, count: int, features: int) -> dict[str, Any]:
    return {
        "kernel_type": c.pick("LINEAR", "POLY", "RBF", "SIGMOID"),
        "kernel_params": [0.2, c.pick(0.0, 0.5), c.pick(2.0, 3.0)],
        "support_vectors": floats(c, count * features),
    }


@cases(8)
def svm_regressor(c: Case) -> Value:
    features, count = c.integer(1, 9), c.pick(0, 1, 7, 30)
    return c.op(
        f"{ML}:SVMRegressor",
        c.input([c.dim(1, 50), features], low=-1, high=1),
        n_supports=count,
        one_class=c.chance(0.3),
        rho=floats(c, 1),
        coefficients=floats(c, count or features),
        **(kernel(c, count, features) if count else {"kernel_params": [0.0, 0.0, 0.0]}),
    )


@cases(12)
def svm_classifier(c: Case) -> list[Value]:
    features, classes = c.integer(1, 9), c.integer(2, 4)
    counts = [c.integer(1, 6) for _ in range(classes)]
    pairs = classes * (classes - 1) // 2
    has_probabilities = c.chance()
    return c.multi(
        f"{ML}:SVMClassifier",
        2,
        c.input([c.dim(1, 50), features], low=-1, high=1),
        vectors_per_class=counts,
        coefficients=floats(c, sum(counts) * (classes - 1)),
        rho=floats(c, pairs),
        prob_a=floats(c, pairs, -3, -1) if has_probabilities else None,
        prob_b=floats(c, pairs) if has_probabilities else None,
        **labels(c, classes),
        **kernel(c, sum(counts), features),
    )


@cases(8)
def preprocessing(c: Case) -> list[Value]:
    features, rows = c.integer(1, 7), c.dim(1, 70)
    count = c.pick(1, features)
    x = c.input([rows, features], c.pick(np.float32, np.float64, np.int64, np.int32))
    holes = c.feed(c.run_rng.choice([np.nan, 0, 1.5], [rows, features]), np.float32)
    integers = c.input([rows, features], np.int64)
    picks = c.run_rng.integers(0, features, c.dim(1))
    return [
        c.op(f"{ML}:Scaler", x, offset=floats(c, count), scale=floats(c, count)),
        c.op(f"{ML}:Normalizer", x, norm=c.pick("MAX", "L1", "L2")),
        c.op(f"{ML}:Binarizer", c.input([rows, features]), threshold=0.5),
        c.op(f"{ML}:ArrayFeatureExtractor", x, c.feed(picks)),
        c.op(f"{ML}:ArrayFeatureExtractor", c.input([features], object), c.feed(picks)),
        c.op(f"{ML}:FeatureVectorizer", x, x, inputdimensions=[c.size(), features]),
        c.op(
            f"{ML}:Imputer",
            holes,
            imputed_value_floats=floats(c, count),
            replaced_value_float=c.pick(np.nan, 0.0),
        ),
        c.op(f"{ML}:Imputer", integers, imputed_value_int64s=[9] * count, replaced_value_int64=-1),
    ]


@cases(10)
def label_encoder(c: Case) -> Value:
    c.domains[ML] = c.pick(2, 4)
    lists: dict[str, list[Any]] = {
        "strings": WORDS,
        "int64s": [3, -1, 0, 2**40, 2],
        "floats": [0.5, 0.0, 2.0, -1.0, 3.0],
    }
    keys, values = c.pick(*lists), c.pick(*lists)
    dtype = {"strings": object, "int64s": np.int64, "floats": np.float32}[keys]
    known = np.array(lists[keys], dtype)
    return c.op(
        f"{ML}:LabelEncoder",
        c.feed(known[c.run_rng.integers(0, 5, c.shape(2))]),
        **{f"keys_{keys}": lists[keys][:4], f"values_{values}": lists[values][1:]},
        **c.pick({}, {f"default_{values[:-1]}": lists[values][0]}),
    )


@cases(4)
def categories(c: Case) -> list[Value]:
    shape = c.shape(c.integer(1, 2), low=1)
    x = c.input(shape, c.pick(object, np.int64))
    numbers = [3, -1, 0, 4, 2]
    return [
        c.op(f"{ML}:CategoryMapper", x, cats_strings=WORDS, cats_int64s=numbers, default_int64=9),
        c.op(f"{ML}:LabelEncoder", x, classes_strings=WORDS, default_string="?", default_int64=9),
        c.op(f"{ML}:OneHotEncoder", c.input(shape, object), cats_strings=WORDS),
        c.op(
            f"{ML}:OneHotEncoder", c.input(shape, c.pick(np.int64, np.float32)), cats_int64s=numbers
        ),
    ]
