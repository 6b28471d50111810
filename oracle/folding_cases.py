"""Seeded operands for `folding.py`: plain values, edge values, and some that TensorFlow rejects."""

from collections.abc import Callable, Iterator
from typing import Any

import ml_dtypes
import numpy as np

from support import tf

Random = np.random.Generator

FLOATS = [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]
NUMBERS = [*FLOATS, np.int8, np.uint8, np.int32, np.int64, np.uint64]
UNARY = "Abs Ceil Floor Neg Square OnesLike ZerosLike"
BINARY = (
    "Add AddV2 Sub Mul Div RealDiv FloorDiv FloorMod Maximum Minimum "
    "Equal NotEqual Less LessEqual Greater GreaterEqual"
)
# TensorFlow aborts the process if one of these operands has another rank.
RANK_IS_UNCHECKED = {("SplitV", "size_splits")}


class Case:
    """An op of `tf.raw_ops` and its arguments, of which the arrays are operands."""

    def __init__(self, op: str, **arguments: Any) -> None:
        self.op, self.arguments = op, arguments


def ints(values: Any) -> np.ndarray:
    return np.array(values, np.int32)


def plain(rng: Random, dtype: Any, shape: Any) -> np.ndarray:
    if dtype is object:
        return np.array(rng.integers(0, 3, shape).astype("S"), object)
    if dtype in FLOATS:
        return np.array(rng.normal(0, 9, shape), dtype)
    return np.array(
        rng.integers(0 if dtype is bool else -9, 2 if dtype is bool else 9, shape)
    ).astype(dtype)


def edge(rng: Random, dtype: Any) -> np.ndarray:
    """One edge value, enough times to meet both a kernel's vector loop and its scalar one."""
    if dtype in FLOATS:
        facts = ml_dtypes.finfo(dtype)
        extremes: list[Any] = [facts.max, facts.tiny, facts.smallest_subnormal]
        sizes = [0, 0.5, 1, 3, 255, 2**15, *extremes]
        value = rng.choice([*map(float, sizes), 1 + float(facts.eps), np.inf, np.nan])
        return np.full(19, value * rng.choice([-1, 1])).astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = [low, low + 1, max(low, -1), 0, 1, 2, high // 3, high - 1, high]
    return np.full(19, values[rng.integers(len(values))], dtype)


def dims(rng: Random, rank: int | None = None) -> list[int]:
    rank = int(rng.integers(1, 5)) if rank is None else rank
    return [int(size) for size in rng.choice([0, 1, 2, 3, 4], rank, p=[0.04, 0.3, 0.3, 0.2, 0.16])]


def broadcastable(rng: Random, shape: list[int]) -> list[int]:
    return [1 if rng.random() < 0.4 else size for size in shape[rng.integers(len(shape) + 1) :]]


def arithmetic(rng: Random, dtype: Any) -> Iterator[Case]:
    for op in UNARY.split():
        yield Case(op, x=plain(rng, dtype, dims(rng)))
        yield from (Case(op, x=edge(rng, dtype)) for _ in range(4))
    for op in BINARY.split():
        shape = dims(rng)
        yield Case(op, x=plain(rng, dtype, 40), y=plain(rng, dtype, 40))
        yield Case(op, x=plain(rng, dtype, shape), y=plain(rng, dtype, broadcastable(rng, shape)))
        yield from (Case(op, x=edge(rng, dtype), y=edge(rng, dtype)) for _ in range(8))
    for to in [*NUMBERS, bool]:
        yield Case("Cast", x=plain(rng, dtype, 40), DstT=to)
        yield from (Case("Cast", x=edge(rng, dtype), DstT=to) for _ in range(4))


def reductions(rng: Random, dtype: Any, ops: str) -> Iterator[Case]:
    for op in ops.split():
        x = plain(rng, dtype, dims(rng))
        axes = ints(rng.integers(-x.ndim, x.ndim, rng.integers(3)))
        yield Case(op, input=x, axis=axes, keep_dims=bool(rng.integers(2)))


def logic(rng: Random) -> Iterator[Case]:
    x, y = plain(rng, bool, [3, 4]), plain(rng, bool, [4])
    yield from (Case(op, x=x, y=y) for op in ("LogicalAnd", "LogicalOr", "Equal"))
    yield Case("LogicalNot", x=x)
    yield Case("Cast", x=x, DstT=NUMBERS[rng.integers(len(NUMBERS))])
    yield Case("NotEqual", x=plain(rng, object, 5), y=plain(rng, object, 5))
    yield from reductions(rng, bool, "All Any")
    start, limit, delta = rng.integers(-9, 9, 3)
    yield Case("Range", start=ints(start), limit=ints(limit), delta=ints(delta))


def movement(rng: Random, dtype: Any) -> Iterator[Case]:
    shape = dims(rng)
    x, other, rank = plain(rng, dtype, shape), plain(rng, dtype, shape), len(shape)
    axis = int(rng.integers(-rank, rank))
    for op in ("Snapshot", "StopGradient", "PreventGradient", "Shape", "Size", "Rank"):
        yield Case(op, input=x)
    yield Case("ShapeN", input=[x, plain(rng, dtype, dims(rng))], out_type=np.int64)
    yield Case("Reshape", tensor=x, shape=ints([*dims(rng, 1), -1]))
    yield Case("Squeeze", input=x, axis=[axis] * int(rng.integers(2)))
    yield Case("ExpandDims", input=x, axis=ints(rng.integers(-rank - 2, rank + 2)))
    yield Case("Fill", dims=ints(shape), value=plain(rng, dtype, []))
    yield Case("BroadcastTo", input=plain(rng, dtype, broadcastable(rng, shape)), shape=ints(shape))
    yield Case("Tile", input=x, multiples=ints(rng.integers(1, 3, rank)))
    yield Case("Transpose", x=x, perm=ints(rng.permutation(rank)))
    yield Case("ReverseV2", tensor=x, axis=ints(rng.integers(-rank, rank, 2)))
    yield Case(
        "Slice", input=x, begin=ints(rng.integers(0, 2, rank)), size=ints(rng.integers(-1, 2, rank))
    )
    yield Case("Split", axis=ints(axis), value=x, num_split=2)
    yield Case("SplitV", value=x, size_splits=ints([1, -1]), axis=ints(axis), num_split=2)
    yield Case("Unpack", value=x, num=max(shape[axis], 1), axis=axis)
    yield Case("Concat", concat_dim=ints(axis % rank), values=[x, other])
    yield Case("ConcatV2", values=[x, np.concatenate([x, other], axis), other], axis=ints(axis))
    yield Case("Pack", values=[x, other], axis=axis)
    indices = ints(rng.integers(0, 2, dims(rng, int(rng.integers(3)))))
    yield Case("Gather", params=x, indices=indices)
    yield Case("GatherV2", params=x, indices=indices, axis=ints(axis))
    yield Case("Select", condition=plain(rng, bool, shape[: rng.integers(3)]), x=x, y=other)
    yield Case("SelectV2", condition=plain(rng, bool, broadcastable(rng, shape)), t=x, e=other)
    yield from (strided_slice(rng, x) for _ in range(6))


def searches(rng: Random, dtype: Any) -> Iterator[Case]:
    shape = [max(size, 1) for size in dims(rng)]
    depth, outer = int(rng.integers(1, len(shape) + 1)), dims(rng, int(rng.integers(3)))
    indices = ints(rng.integers(0, shape[:depth], [*outer, depth]))
    yield Case("GatherNd", params=plain(rng, dtype, shape), indices=indices)
    index_type = [np.int32, np.int64][rng.integers(2)]
    yield Case("Unique", x=plain(rng, dtype, rng.integers(12)), out_idx=index_type)
    if dtype is object:
        return
    updates = plain(rng, dtype, [*outer, *shape[depth:]])
    yield Case("ScatterNd", indices=indices, updates=updates, shape=ints(shape))
    sparse = plain(rng, dtype, shape) * plain(rng, bool, shape)
    yield from (Case("Where", condition=x) for x in (sparse, plain(rng, bool, dims(rng))))
    for op in ("CheckNumerics", "CheckNumericsV2") if dtype in FLOATS else ():
        yield Case(op, tensor=plain(rng, dtype, dims(rng)), message="")


def edge_searches(rng: Random, dtype: Any) -> Iterator[Case]:
    x = np.concatenate([edge(rng, dtype)[:2] for _ in range(2)])
    yield from (Case("Where", condition=x), Case("Unique", x=x))
    yield Case("ScatterNd", indices=ints(rng.integers(0, 9, (4, 1))), updates=x, shape=ints([9]))
    if dtype in FLOATS:
        yield Case("CheckNumericsV2", tensor=x, message="")


def strided_slice(rng: Random, x: np.ndarray) -> Case:
    count = int(rng.integers(1, x.ndim + 2))
    chances = {"begin": 0.5, "end": 0.5, "ellipsis": 0.15, "new_axis": 0.2, "shrink_axis": 0.2}
    masks = {
        f"{name}_mask": sum(1 << bit for bit in range(count) if rng.random() < chance)
        for name, chance in chances.items()
    }
    begin, end = rng.integers(-3, 3, count), rng.integers(-5, 5, count)
    strides = rng.choice([1, 1, 1, 2, -1, -2], count)
    return Case(
        "StridedSlice", input=x, begin=ints(begin), end=ints(end), strides=ints(strides), **masks
    )


def layers(rng: Random) -> Iterator[Case]:
    def floats(*shape: Any) -> np.ndarray:
        return plain(rng, np.float32, shape)

    (h, w), (k, s, d) = rng.integers(5, 10, 2), map(int, rng.integers(1, 4, 3))
    image, volume, weights = floats(2, h, w, 4), floats(1, h, w, 5, 2), floats(k, 2, 4, 3)
    window = {"strides": [1, s, s, 1], "padding": str(rng.choice(["SAME", "VALID"]))}
    deep = window | {"strides": [1, s, 1, 2, 1]}
    pads = ints(rng.integers(0, 3, (4, 2)))
    yield Case("Conv2D", input=image, filter=weights, dilations=[1, 1, d, 1], **window)
    explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, k, 1, 0, d, 0, 0]}
    yield Case("Conv2D", input=image, filter=weights, **window | explicit)
    yield Case("DepthwiseConv2dNative", input=image, filter=weights, **window)
    yield Case("Conv3D", input=volume, filter=floats(k, 1, 2, 2, 3), **deep)
    yield Case("MaxPool", input=image, ksize=[1, k, d, 1], **window)
    yield Case("AvgPool3D", input=volume, ksize=[1, k, d, 2, 1], **deep)
    yield Case("BiasAdd", value=image, bias=floats(4))
    channels = {name: floats(4) for name in ("scale", "offset", "mean", "variance")}
    yield Case("FusedBatchNorm", x=image, is_training=bool(k % 2), **channels)
    yield Case("Bucketize", input=image, boundaries=[0.0, 1.0])
    yield Case("BroadcastArgs", s0=ints([k, 1]), s1=ints([s, 1, d]))
    yield Case("ResizeBilinear", images=image, size=ints([k, d]))
    yield Case("Pad", input=image, paddings=pads)
    yield Case("SpaceToBatchND", input=image, block_shape=ints([1, 2]), paddings=pads[:2])
    yield Case("BatchToSpaceND", input=image, block_shape=ints([2, 1]), crops=pads[:2])
    yield Case("DepthToSpace", input=image, block_size=2)
    yield Case("SpaceToDepth", input=floats(1, 2 * k, 4, d), block_size=2)
    yield Case("MatMul", a=floats(k, h), b=floats(w, k), transpose_a=True, transpose_b=True)
    yield Case("BatchMatMulV2", x=image, y=floats(1, k, 4), adj_y=True)
    yield Case("Einsum", inputs=[image, floats(4, k, d)], equation="a...c,cde->...aed")
    yield Case("ArgMax", input=image, dimension=ints(-k))
    yield Case("TopKV2", input=image, k=ints(k))
    yield Case("GatherV2", params=image, indices=ints([[0], [1]]), axis=ints(k), batch_dims=1)
    yield Case(
        "OneHot", indices=pads, depth=ints(k), on_value=floats(), off_value=floats(), axis=s - 2
    )
    shape = dims(rng)
    yield Case("Pow", x=floats(*broadcastable(rng, shape)), y=floats(*broadcastable(rng, shape)))


def dequantizations(rng: Random) -> Iterator[Case]:
    for dtype in (tf.quint8, tf.qint8, tf.quint16, tf.qint16):
        levels = np.frombuffer(rng.bytes(57 * dtype.size), dtype.as_numpy_dtype).reshape(19, 3)
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            for axis, shape in ((-1, []), (0, [19]), (1, [3])):
                low = np.array(rng.normal(-1, 2, shape), np.float32)
                high = np.array(low + rng.uniform(0, 9, shape), np.float32)
                narrow = bool(rng.integers(2))
                options = {"mode": mode, "axis": axis, "narrow_range": narrow}
                yield Case("Dequantize", input=levels, min_range=low, max_range=high, **options)


def spoiled(rng: Random, cases: Iterator[Case]) -> Iterator[Case]:
    """Each case with one operand changed in shape or value, which TensorFlow may reject."""
    changes: list[Callable[[np.ndarray], np.ndarray]] = [
        lambda x: x[None],
        lambda x: x.reshape(-1)[:0],
        lambda x: x.reshape(-1)[:1].reshape(()) if x.size else x,
        lambda x: x[..., 1:] if x.ndim else x,
        lambda x: np.concatenate([x, x]) if x.ndim else np.stack([x, x]),
        lambda x: x - x.dtype.type(rng.integers(1, 6)) if x.dtype == np.int32 else x,
        lambda x: x + x.dtype.type(rng.integers(1, 4)) if x.dtype == np.int32 else x,
    ]
    for case in cases:
        operands = [key for key, value in case.arguments.items() if isinstance(value, np.ndarray)]
        for key in operands:
            changed = changes[rng.integers(len(changes))](case.arguments[key])
            if changed.ndim == case.arguments[key].ndim or (case.op, key) not in RANK_IS_UNCHECKED:
                yield Case(
                    case.op,
                    **case.arguments | {key: np.asarray(changed, case.arguments[key].dtype)},
                )


def value_cases(rng: Random) -> Iterator[Case]:
    yield from dequantizations(rng)
    for _ in range(8):
        for cases in (movement(rng, np.float32), logic(rng), reductions(rng, np.int32, "Max Sum")):
            yield from spoiled(rng, cases)
        yield from spoiled(rng, searches(rng, np.float32))
    for dtype in [*NUMBERS, np.int16, np.uint16, np.uint32, bool, object] * 3:
        yield from searches(rng, dtype)
    for dtype in NUMBERS:
        yield from arithmetic(rng, dtype)
        yield from (case for _ in range(6) for case in edge_searches(rng, dtype))
    for _ in range(4):
        for dtype in (np.float32, np.int32, np.int64, np.uint8, object):
            yield from movement(rng, dtype)
            yield from logic(rng)
            yield from reductions(rng, dtype, "" if dtype is object else "Max Min Prod Sum")


def shape_cases(rng: Random) -> Iterator[Case]:
    for _ in range(12):
        yield from layers(rng)
        yield from reductions(rng, np.float32, "Mean")
        yield from searches(rng, np.float32)
        yield from (case for case in movement(rng, np.float32) if case.op not in ("Size", "Rank"))


def doubtful_cases(rng: Random) -> Iterator[Case]:
    """Cases for the shape rules, of which TensorFlow's importer rejects many."""
    for _ in range(3):
        yield from spoiled(rng, shape_cases(rng))
