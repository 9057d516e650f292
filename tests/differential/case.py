"""What a generator builds a test case with.

A generator is called once for each run of its case, and must build the same graph every time.
Choices that shape the graph (`integer`, `pick`, `chance`, `constant`) repeat from run to run. Sizes
from `dim` and the data of inputs do not, and an input dimension that differs becomes symbolic.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper
from oracle import Oracle, Terms

T = TypeVar("T")
Array = NDArray[Any]
Shape = Sequence[int]

# A value in the graph is its name. None stands for an omitted input.
Value = str

ODD_SIZES = (1, 1, 2, 3, 3, 4, 5, 7, 8, 9)


def random_array(
    rng: np.random.Generator, shape: Shape, dtype: DTypeLike, low: float, high: float
) -> Array:
    """Elements from `low` to `high`. Integers include both ends, and stay within their type."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if kind == "O":
        words = np.array(["", "a", "weft", "größe", "b", "a b"], dtype=object)
        return np.asarray(words[rng.integers(0, len(words), shape)], dtype=object)
    if kind in "iu":
        limits = np.iinfo(np.dtype(dtype).name)
        low, high = max(int(low), limits.min), min(int(high), limits.max)
        return np.asarray(rng.integers(low, high, shape, endpoint=True)).astype(dtype)
    return np.asarray(rng.uniform(low, high, shape)).astype(dtype)


class Case:
    """One run of one test case, as a generator builds it."""

    # For the operators that onnxruntime lacks.
    oracle = Oracle()

    def __init__(self, seed: Sequence[int], run: int) -> None:
        self.run = run
        # For anything that ends up in the graph, and for anything that is only fed to it.
        self.rng = np.random.default_rng([*seed, 0])
        self.run_rng = np.random.default_rng([*seed, 1, run])
        self._size_rng = np.random.default_rng([*seed, 2, run])

        self.opset = 21
        # Expected outputs come from onnxruntime, or from onnx.reference if it lacks the kernel.
        # Set `use_reference` where onnxruntime departs from the specification, and `expected` to
        # the outputs themselves where both do.
        self.use_reference = False
        self.expected: list[Any] | None = None
        # Tolerances are traced through the graph, unless `expected` is set. Then `terms` gives the
        # sum of the magnitudes of each element's terms, if that is not just its own magnitude.
        self.terms: list[Any] | None = None
        # Set it where plain float32 loops make no rounding error.
        self.is_exact = False

        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.feeds: dict[Value, Array] = {}
        self.domains: dict[str, int] = {}
        self._names = 0

    # Choices that are the same in every run.

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, *options: T) -> T:
        return options[self.integer(0, len(options) - 1)]

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.rng.random() < probability)

    def size(self) -> int:
        return self.pick(*ODD_SIZES)

    def axis(self, rank: int) -> int:
        """An axis, counted from either end."""
        return self.integer(-rank, rank - 1)

    def axes(self, rank: int) -> list[int]:
        """At least one axis, in any order."""
        chosen = self.rng.permutation(rank)[: self.integer(1, rank)]
        return [int(axis) - self.pick(0, rank) for axis in chosen]

    def any_type(self) -> Any:
        """A type of any element size, or strings."""
        return self.pick(np.float32, np.float32, np.uint8, np.float16, np.int64, np.bool_, object)

    # Sizes that may change between runs.

    def dim(self, low: int = 0, high: int = 9) -> int:
        """A size that changes between runs, or sometimes a fixed one. Never 0 in the first run."""
        fixed = self.integer(max(low, 1), high)
        if self.chance(0.3):
            return fixed
        if low == 0 and self.run > 0 and self._size_rng.random() < 0.08:
            return 0
        return int(self._size_rng.integers(max(low, 1), high, endpoint=True))

    def shape(self, rank: int, low: int = 0, high: int = 7) -> list[int]:
        return [self.dim(low, high) for _ in range(rank)]

    def broadcastable(self, shape: Shape) -> list[int]:
        """A shape that broadcasts to `shape`."""
        kept = shape[self.pick(0, self.integer(0, len(shape))) :]
        return [1 if self.chance(0.3) else dim for dim in kept]

    def expect(self, compute: Callable[[Oracle], Array], dtype: DTypeLike) -> None:
        """Takes the one output from the oracle, and its terms likewise."""
        self.expected = [compute(self.oracle).astype(dtype)]
        self.terms = [compute(Terms())]

    # Values.

    def name(self) -> Value:
        self._names += 1
        return f"v{self._names}"

    def feed(self, array: Any, dtype: DTypeLike | None = None) -> Value:
        """A graph input with these elements in this run."""
        name = self.name()
        self.feeds[name] = np.asarray(array, dtype=dtype)
        return name

    def input(
        self, shape: Shape, dtype: DTypeLike = np.float32, low: float = -4, high: float = 4
    ) -> Value:
        return self.feed(random_array(self.run_rng, shape, dtype, low, high))

    def constant(self, array: Any, dtype: DTypeLike | None = None) -> Value:
        name = self.name()
        self.constants.append(numpy_helper.from_array(np.asarray(array, dtype=dtype), name))
        return name

    def weights(
        self, shape: Shape, dtype: DTypeLike = np.float32, low: float = -1, high: float = 1
    ) -> Value:
        """A random constant. Its shape must not come from `dim`."""
        return self.constant(random_array(self.rng, shape, dtype, low, high))

    def ints(self, values: Any) -> Value:
        return self.constant(values, np.int64)

    def either(self, array: Any, dtype: DTypeLike | None = None) -> Value:
        """A constant or an input, by chance. The elements must be the same in every run."""
        return self.constant(array, dtype) if self.chance(0.6) else self.feed(array, dtype)

    # Nodes.

    @staticmethod
    def tensor(array: Any, dtype: DTypeLike | None = None) -> onnx.TensorProto:
        """For an attribute."""
        return numpy_helper.from_array(np.asarray(array, dtype=dtype))

    def multi(self, op: str, count: int, *inputs: Value | None, **attributes: Any) -> list[Value]:
        """A node with `count` outputs. `op` is "Add" or "com.microsoft:Gelu".

        Attributes that are None are left out.
        """
        domain, _, op_type = op.rpartition(":")
        if domain:
            self.domains.setdefault(domain, 1)
        outputs = [self.name() for _ in range(count)]
        names = [name or "" for name in inputs]
        while names and not names[-1]:
            names.pop()
        self.nodes.append(helper.make_node(op_type, names, outputs, domain=domain, **attributes))
        return outputs

    def op(self, op: str, *inputs: Value | None, **attributes: Any) -> Value:
        return self.multi(op, 1, *inputs, **attributes)[0]

    def body(
        self, build: Callable[..., Sequence[Value]], *inputs: tuple[DTypeLike, int | None]
    ) -> onnx.GraphProto:
        """A subgraph. `build` takes a value for each input (type, rank), and gives the outputs."""
        ports = [
            helper.make_tensor_value_info(
                self.name(),
                helper.np_dtype_to_tensor_dtype(np.dtype(dtype)),
                None if rank is None else [None] * rank,
            )
            for dtype, rank in inputs
        ]
        outer, self.nodes = self.nodes, []
        results = [self.op("Identity", value) for value in build(*(port.name for port in ports))]
        nodes, self.nodes = self.nodes, outer
        outputs = [helper.make_empty_tensor_value_info(name) for name in results]
        return helper.make_graph(nodes, self.name(), ports, outputs)


Generator = Callable[[Case], Value | Sequence[Value]]
GENERATORS: list[tuple[Generator, int]] = []


def cases(count: int) -> Callable[[Generator], Generator]:
    """Marks a generator, with the number of its cases in a quick run. It returns the outputs."""

    def register(generator: Generator) -> Generator:
        GENERATORS.append((generator, count))
        return generator

    return register
