"""Draws a random graph: steps take operands from a pool of tensors, and add their results to it.

TensorFlow runs the graph as it grows, on two sets of feeds. So a step knows the true sizes of its
operands, and only values that are finite, small and not empty are built upon.

A value is *exact* if no runtime has had to round it. Ops that jump, such as comparisons, take only
exact operands, so that no difference is mere noise.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from support import tf

v1 = tf.compat.v1

Size = tuple[int, int]
"""The size of one axis, under each set of feeds."""

Pattern = str | range
"""Which tensors will do as an operand: a range of ranks, or a string with a letter for each axis,
`?` for any size and `c` for one that the graph knows."""

ANY, ARRAY, MATRICES = range(6), range(1, 6), range(2, 6)

# A step picks from one of these at random, so repeating a dtype makes it more likely.
FLOAT32 = ("float32",)
FLOATS = FLOAT32 * 40 + ("float16", "float64")
INDICES = ("int32", "int32", "int64")
INTEGERS = INDICES * 2 + ("uint8",)
COMMON = FLOAT32 * 6 + INDICES
SIGNED = FLOATS + INDICES * 3
NUMBERS = SIGNED + ("uint8",) * 2
DTYPES = NUMBERS + ("bool",) * 4

MOST_ELEMENTS = 3000


@dataclass(frozen=True)
class Step:
    name: str
    build: Callable[["Draw"], Any]
    keeps_exact: bool
    """Whether exact operands give exact results."""
    sized_by_values: bool
    """Whether a result's shape depends on the operands' values, and not only on their shapes."""
    weight: float
    """How often it is drawn, relative to the other steps."""


STEPS: list[Step] = []


def step(
    keeps_exact: bool = True, sized_by_values: bool = False, weight: float = 1
) -> Callable[[Callable[["Draw"], Any]], Step]:
    """Adds a function to the catalogue. It returns a tensor, or any nest of them."""

    def add(build: Callable[["Draw"], Any]) -> Step:
        STEPS.append(Step(build.__name__, build, keeps_exact, sized_by_values, weight))
        return STEPS[-1]

    return add


@dataclass
class Case:
    """A graph, and what TensorFlow gives for each set of feeds. Tensors go by their node's name."""

    graph_def: Any
    feeds: list[dict[str, Any]]
    expected: list[dict[str, Any]]
    steps: list[str] = field(default_factory=list)
    step_of: dict[str, str] = field(default_factory=dict)
    """The op and the step that gave each output."""


@dataclass
class Value:
    tensor: Any
    exact: bool
    used: bool = False


def plain_session(graph: Any) -> Any:
    """A session that runs each node as it is written, without Grappler."""
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    return v1.Session(graph=graph, config=config)


def fits(tensor: Any, pattern: Pattern) -> bool:
    if isinstance(pattern, range):
        return tensor.shape.rank in pattern
    return tensor.shape.rank == len(pattern) and all(
        letter == "?" or size is not None
        for letter, size in zip(pattern, tensor.shape, strict=True)
    )


def has_few_digits(array: Any) -> bool:
    """Whether the numbers have so few digits that they cannot be the result of rounding."""
    most = 4 if array.dtype == np.float16 else 64
    return bool(np.all(np.abs(array) <= most) and np.all(array * 16 % 1 == 0))


class Draw:
    """What a step draws its operands and arguments from.

    `unknown` says which sizes of new inputs the graph leaves open: `all`, `batch` or `none`.
    """

    def __init__(self, rng: np.random.Generator, unknown: str, session: Any) -> None:
        self.rng, self.unknown, self.session = rng, unknown, session
        self.pool: list[Value] = []
        self.feeds: list[dict[str, Any]] = [{}, {}]
        self.computed: dict[str, list[Any]] = {}
        self.operands_are_exact = True

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.rng.random() < probability)

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def several(self, count: int, low: int, high: int) -> list[int]:
        return [self.between(low, high) for _ in range(count)]

    def op(self, names: str) -> Any:
        """One of the ops named."""
        return getattr(tf.raw_ops, self.pick(*names.split()))

    def axis(self, x: Any) -> int:
        return self.between(-x.shape.rank, x.shape.rank - 1)

    def axes(self, x: Any) -> list[int]:
        rank = x.shape.rank
        chosen = self.rng.permutation(rank)[: self.between(0, rank)]
        return [int(axis) - self.pick(0, rank) for axis in chosen]

    def numbers(self, shape: Sequence[int], dtype: str) -> Any:
        whole = np.asarray(self.rng.integers(-8, 9, tuple(shape)))
        if dtype == "bool":
            return np.asarray(whole > 0)
        if dtype == "uint8":
            return np.asarray(whole * 15 + 120, dtype)
        return np.asarray(whole / 4 if "float" in dtype else whole, dtype)

    def constant(self, shape: Sequence[int], like: Any) -> Any:
        return tf.constant(self.numbers(shape, like.dtype.name))

    def weights(self, *shape: int) -> Any:
        return tf.constant(self.rng.integers(-2, 3, shape) / 4, tf.float32)

    def arrays(self, tensor: Any) -> list[Any]:
        """The tensor's value under each set of feeds."""
        self.compute([tensor])
        return self.computed[tensor.name]

    def compute(self, tensors: Sequence[Any]) -> None:
        if names := [each.name for each in tensors if each.name not in self.computed]:
            runs = [self.session.run(names, feeds) for feeds in self.feeds]
            for name, *arrays in zip(names, *runs, strict=True):
                self.computed[name] = [np.asarray(array) for array in arrays]

    def sizes(self, x: Any) -> list[Size]:
        first, second = self.arrays(x)
        return list(zip(first.shape, second.shape, strict=True))

    def least(self, x: Any, axis: int) -> int:
        return min(self.sizes(x)[axis])

    def feed(self, sizes: Sequence[Size | int], make: Callable[[list[int]], Any]) -> Any:
        """A new input, whose values `make` gives for each shape."""
        pairs = [(size, size) if isinstance(size, int) else size for size in sizes]
        arrays = [np.asarray(make([pair[run] for pair in pairs])) for run in (0, 1)]
        shape = [first if first == second else None for first, second in pairs]
        tensor = v1.placeholder(arrays[0].dtype, shape, f"x{len(self.feeds[0])}")
        for feeds, array in zip(self.feeds, arrays, strict=True):
            feeds[tensor.name] = array
        self.computed[tensor.name] = arrays
        return tensor

    def fresh(self, sizes: Sequence[Size | int], dtype: str = "float32") -> Any:
        return self.feed(sizes, lambda shape: self.numbers(shape, dtype))

    def indices(self, sizes: Sequence[Size | int], stop: int, dtypes: Any = INDICES) -> Any:
        """An input or a constant, of numbers from 0 up to `stop`."""
        dtype = self.pick(*dtypes)
        fixed = [size for size in sizes if isinstance(size, int)]
        if len(fixed) == len(sizes) and self.chance(0.3):
            return tf.constant(self.rng.integers(0, stop, fixed), dtype)
        return self.feed(sizes, lambda shape: self.rng.integers(0, stop, shape, dtype))

    def tensor(self, pattern: Pattern = ANY, dtypes: Any = FLOAT32, exact: bool = False) -> Any:
        """An operand: from the pool if one fits or can be made to, and else a new input."""
        dtype = self.pick(*dtypes)
        allowed = [value for value in self.pool if value.exact or not exact]
        fitting = [
            value
            for value in allowed
            if fits(value.tensor, pattern) and value.tensor.dtype.name in dtypes
        ]
        if fitting and self.chance(0.9):
            return self.use(self.pick(fitting[-1], self.pick(*fitting)))
        if isinstance(pattern, range):
            pattern = "".join(self.pick("?", "?", "c") for _ in range(self.pick(*pattern)))
        if allowed and self.chance(0.7):
            value = self.pick(allowed[-1], self.pick(*allowed))
            adapted = self.adapt(value, len(pattern), dtype)
            if adapted is not None and fits(adapted, pattern):
                self.use(value)
                return adapted
        tensor = self.fresh(self.new_sizes(pattern), dtype)
        if dtype != "uint8":
            self.pool.append(Value(tensor, exact=True))
        return tensor

    def use(self, value: Value) -> Any:
        value.used = True
        self.operands_are_exact &= value.exact
        return value.tensor

    def adapt(self, value: Value, rank: int, dtype: str) -> Any:
        """The value at another rank and dtype, or None if a cast would not be exact and defined."""
        x = value.tensor
        if x.dtype.name != dtype and (not value.exact or dtype in ("uint8", "float16")):
            return None
        x = tf.cast(x, dtype)
        while x.shape.rank > rank:
            x = x[-1]
        while x.shape.rank < rank:
            x = tf.expand_dims(x, self.between(0, x.shape.rank))
        return x

    def new_sizes(self, pattern: str) -> list[Size]:
        sizes = []
        most = 4 if len(pattern) == 5 else 7
        for axis, letter in enumerate(pattern):
            choices = 3 if axis == 0 and len(pattern) > 2 else most
            first, second = (int(size) + 1 for size in self.rng.permutation(choices)[:2])
            is_open = self.unknown == "all" or (self.unknown == "batch" and axis == 0)
            sizes.append((first, second if is_open and letter == "?" else first))
        return sizes

    def like(self, x: Any, exact: bool = False) -> Any:
        """Another operand of the same dtype and sizes."""
        fitting = [
            value
            for value in self.pool
            if (value.exact or not exact)
            and value.tensor.dtype == x.dtype
            and self.sizes(value.tensor) == self.sizes(x)
        ]
        if fitting and self.chance():
            return self.use(self.pick(*fitting))
        return self.fresh(self.sizes(x), x.dtype.name)

    def partner(self, x: Any, exact: bool = False) -> Any:
        """An operand of the same dtype that broadcasts to `x`."""
        if self.chance(0.4):
            return self.like(x, exact)
        sizes = self.sizes(x)[self.between(0, x.shape.rank) :]
        if self.chance():
            return self.constant([a if a == b and self.chance(0.7) else 1 for a, b in sizes], x)
        stretched = [self.pick(size, size, (1, 1), (1, size[1])) for size in sizes]
        return self.fresh(sizes if self.unknown == "none" else stretched, x.dtype.name)

    def take(self, step: Step) -> list[Value]:
        """Builds a step, and puts those of its results in the pool that others can build upon."""
        self.operands_are_exact = True
        try:
            tensors = tf.nest.flatten(step.build(self))
            self.compute(tensors)
        except Exception as error:
            cause = str(error).split("Original stack trace")[0].strip()[-400:]
            raise RuntimeError(f"TensorFlow cannot run the step {step.name}: {cause}") from error
        results = []
        for tensor in tensors:
            arrays, exact = self.arrays(tensor), True
            if tensor.dtype.is_floating:
                exact = (
                    step.keeps_exact
                    and self.operands_are_exact
                    and all(map(has_few_digits, arrays))
                )
            results.append(Value(tensor, exact))
            if (
                tensor.shape.rank in ANY
                and not step.sized_by_values
                and (exact or tensor.dtype != tf.float16)
                and all(0 < array.size <= MOST_ELEMENTS for array in arrays)
                and all(np.all((array >= -32) & (array <= 32)) for array in arrays)
            ):
                self.pool.append(results[-1])
        return results


def draw_case(
    seed: int, steps: Sequence[Step], wanted: Sequence[Step], unknown: Sequence[str]
) -> Case:
    """Two to eight steps, one of them `wanted`. Odd seeds have TensorFlow 1's control flow."""
    rng = np.random.default_rng(seed)

    def choose(among: Sequence[Step]) -> Step:
        weights = np.array([each.weight for each in among], float)
        return among[rng.choice(len(among), p=weights / weights.sum())]

    chosen = [choose(steps) for _ in range(rng.integers(1, 8))]
    chosen.insert(rng.integers(len(chosen) + 1), choose(wanted))
    if seed % 2:
        v1.disable_control_flow_v2()
    else:
        v1.enable_control_flow_v2()
    # As in a SavedModel, loops keep nothing for gradients.
    v1.experimental.output_all_intermediates(False)
    with tf.Graph().as_default() as graph, plain_session(graph) as session:
        draw = Draw(rng, unknown[int(rng.integers(len(unknown)))], session)
        results = [(each.name, value) for each in chosen for value in draw.take(each)]
        case = Case(None, [], [{}, {}], [each.name for each in chosen])
        for name, value in results:
            # An output in the middle tells where a fault is, but may keep a rewrite from applying.
            if not value.used or draw.chance():
                output = tf.identity(value.tensor, f"y{len(case.step_of)}").op.name
                case.step_of[output] = f"{value.tensor.op.type} in {name}"
                for expected, array in zip(case.expected, draw.arrays(value.tensor), strict=True):
                    expected[output] = array
        if fills := v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS):
            tf.group(fills, name="init_all_tables")
    case.graph_def = graph.as_graph_def()
    needed = v1.graph_util.extract_sub_graph(case.graph_def, list(case.step_of))
    inputs = [node.name for node in needed.node if node.op == "Placeholder"]
    case.feeds = [{name: each[f"{name}:0"] for name in inputs} for each in draw.feeds]
    return case
