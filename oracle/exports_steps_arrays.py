"""Steps that make, reshape, cut, index and group tensors."""

from typing import Any

import numpy as np

from exports_draw import (
    ANY,
    ARRAY,
    COMMON,
    DTYPES,
    INDICES,
    MATRICES,
    NUMBERS,
    Draw,
    Size,
    step,
)
from support import tf

ops = tf.raw_ops


def shape_of(d: Draw, x: Any) -> list[Any]:
    """Each size as a number or a tensor, as models mix them."""
    computed = tf.shape(x)
    return [
        computed[axis] if size is None or d.chance(0.3) else size
        for axis, size in enumerate(x.shape)
    ]


def as_shape(sizes: list[Any]) -> Any:
    return tf.stack(sizes) if sizes else tf.constant([], tf.int32)


def sorted_ids(d: Draw, count: Size) -> Any:
    """Segment numbers that leave no segment empty."""

    def make(shape: list[int]) -> Any:
        return np.cumsum([0, *d.rng.integers(0, 2, shape[0] - 1)], dtype=np.int32)

    return d.feed([count], make)


@step()
def broadcast(d: Draw) -> Any:
    x = d.tensor(range(5), DTYPES)
    y = d.partner(x)
    if d.chance():
        return tf.broadcast_to(y, as_shape([2] * d.between(0, 1) + shape_of(d, x)))
    shape = ops.BroadcastArgs(s0=tf.shape(y), s1=tf.shape(x))
    return shape, tf.broadcast_to(y, shape)


@step(sized_by_values=True)
def broadcast_gradient(d: Draw) -> Any:
    x = d.tensor()
    return tuple(ops.BroadcastGradientArgs(s0=tf.shape(x), s1=tf.shape(d.partner(x))))


@step()
def fill(d: Draw) -> Any:
    x = d.tensor(ANY, DTYPES)
    if d.chance():
        return d.op("OnesLike ZerosLike")(x=x)
    value = d.pick(d.constant([], x), d.fresh([], x.dtype.name))
    return ops.Fill(dims=as_shape(shape_of(d, x)), value=value)


@step()
def count_along(d: Draw) -> Any:
    x = d.tensor(ARRAY, DTYPES)
    dtype = d.pick("float32", *INDICES)
    size, delta = tf.cast(tf.shape(x)[d.axis(x)], dtype), d.pick(1, 2, 3)
    if d.chance():
        return tf.range(size, tf.constant(-1, dtype), tf.constant(-delta, dtype))
    return tf.range(tf.constant(d.pick(0, 1, -2), dtype), size, tf.constant(delta, dtype))


@step(sized_by_values=True, weight=0.5)
def count_to_a_value(d: Draw) -> Any:
    return tf.range(d.feed([], lambda _: np.int32(d.between(0, 5))))


@step()
def one_hot(d: Draw) -> Any:
    x = d.tensor(range(4), ("int32", "int64", "uint8"))
    on, off = d.pick((1.0, 0.0), (1.0, 0.0), (0.5, -2.0), (3, -1), (True, False))
    return tf.one_hot(x, d.between(1, 5), on, off, d.between(-1, x.shape.rank))


@step()
def tile(d: Draw) -> Any:
    x = d.tensor(ARRAY, DTYPES)
    counts = [d.pick(1, 1, 2, 3) for _ in x.shape]
    if d.chance(0.3):
        counts[0] = tf.shape(x)[-1]
    return tf.tile(x, counts)


@step()
def band(d: Draw) -> Any:
    x = d.tensor(MATRICES, DTYPES)
    return tf.linalg.band_part(x, d.between(-1, d.least(x, -2)), d.between(-1, d.least(x, -1)))


@step(weight=2)
def diagonal(d: Draw) -> Any:
    x, version = d.tensor(range(2, 5), COMMON), d.pick("", "V2", "V3")
    k = d.between(1 - d.least(x, -2), d.least(x, -1) - 1) if d.chance(0.1) else 0
    which = {"k": k} if version else {}
    padded = {**which, "padding_value": d.constant([], x)} if version else {}
    part = d.op(f"MatrixDiagPart{version}")(input=x, **padded)
    if d.chance():
        return part, d.op(f"MatrixSetDiag{version}")(input=x, diagonal=d.like(part), **which)
    sizes = {"num_rows": -1, "num_cols": -1} if version else {}
    return d.op(f"MatrixDiag{version}")(diagonal=part, **sizes, **padded)


@step()
def measure(d: Draw) -> Any:
    x, dtype = d.tensor(ANY, DTYPES), d.pick(*INDICES)
    if d.chance(0.3):
        return ops.ShapeN(input=[x, d.partner(x)], out_type=dtype)
    return ops.Rank(input=x) if d.chance(0.2) else d.op("Shape Size")(input=x, out_type=dtype)


@step()
def pass_on(d: Draw) -> Any:
    x = d.tensor(ANY, DTYPES)
    shape = [a if a == b and d.chance() else None for a, b in d.sizes(x)]
    if d.chance(0.3):
        return tf.identity_n([x, d.like(x)])
    if d.chance(0.3):
        return d.op("Identity StopGradient Snapshot")(input=x)
    return d.op("EnsureShape PlaceholderWithDefault")(input=x, shape=shape)


@step(weight=2)
def expand_or_squeeze(d: Draw) -> Any:
    x = d.tensor(ANY, DTYPES)
    ones = [axis for axis, size in enumerate(d.sizes(x)) if size == (1, 1)]
    if ones and d.chance(0.7):
        if x.shape.is_fully_defined() and d.chance():
            return tf.squeeze(x)
        return tf.squeeze(x, [axis - d.pick(0, x.shape.rank) for axis in ones[: d.pick(1, 2)]])
    return tf.expand_dims(x, d.between(-x.shape.rank - 1, x.shape.rank))


@step(weight=3)
def reshape(d: Draw) -> Any:
    x = d.tensor(ANY, DTYPES)
    sizes = shape_of(d, x)
    if len(sizes) > 1 and d.chance(0.7):
        at = d.between(0, len(sizes) - 2)
        sizes[at : at + 2] = d.pick([sizes[at] * sizes[at + 1]], [sizes[at + 1], sizes[at]])
    else:
        sizes.insert(d.between(0, len(sizes)), 1)
    if d.chance():
        sizes[d.between(0, len(sizes) - 1)] = -1
    return tf.reshape(x, sizes)


@step(weight=3)
def transpose(d: Draw) -> Any:
    x = d.tensor(ARRAY, DTYPES)
    return tf.transpose(x, tf.constant(d.rng.permutation(x.shape.rank), d.pick(*INDICES)))


@step(weight=2)
def concatenate(d: Draw) -> Any:
    x = d.tensor(ARRAY, DTYPES)
    axis, sizes = d.axis(x), d.sizes(x)
    sizes[axis] = d.new_sizes("?")[0]
    values = [x, d.fresh(sizes, x.dtype.name), d.like(x)][: d.pick(2, 3)]
    if d.chance(0.2):
        return ops.Concat(concat_dim=axis % x.shape.rank, values=values)
    return ops.ConcatV2(values=values[:: d.pick(1, -1)], axis=axis)


@step()
def stack(d: Draw) -> Any:
    x = d.tensor(range(5), DTYPES)
    values = [x, *(d.like(x) for _ in range(d.between(0, 2)))]
    return ops.Pack(values=values, axis=d.between(-x.shape.rank - 1, x.shape.rank))


@step(weight=2)
def split(d: Draw) -> Any:
    x = d.tensor(ARRAY, DTYPES)
    axis = d.axis(x)
    first, second = d.sizes(x)[axis]
    if first == second and d.chance(0.4):
        return tf.unstack(x, first, axis)
    if d.chance():
        return tf.split(x, int(np.gcd(first, second)), axis)
    return tf.split(x, [d.between(0, min(first, second)), -1][:: d.pick(1, -1)], axis)


@step(weight=2)
def pad(d: Draw) -> Any:
    x, mode = d.tensor(ARRAY, NUMBERS), d.pick("CONSTANT", "CONSTANT", "REFLECT", "SYMMETRIC")
    room = [2 if mode == "CONSTANT" else min(size) - (mode == "REFLECT") for size in d.sizes(x)]
    margins = [d.several(2, 0, min(most, d.pick(0, 2))) for most in room]
    if mode != "CONSTANT":
        return ops.MirrorPad(input=x, paddings=margins, mode=mode)
    if d.chance(0.3):
        margins[0][1] = -tf.shape(x)[0] % 4
    if d.chance():
        return ops.Pad(input=x, paddings=margins)
    value = d.pick(d.constant([], x), d.fresh([], x.dtype.name))
    return ops.PadV2(input=x, paddings=margins, constant_values=value)


@step()
def reverse(d: Draw) -> Any:
    x = d.tensor(ARRAY, DTYPES)
    return tf.reverse(x, tf.constant(d.axes(x), tf.int32))


@step()
def reverse_sequence(d: Draw) -> Any:
    x = d.tensor(MATRICES, COMMON)
    batch, time = (int(axis) for axis in d.rng.permutation(x.shape.rank)[:2])
    lengths = d.indices([d.sizes(x)[batch]], d.least(x, time) + 1)
    return tf.reverse_sequence(x, lengths, time, batch)


@step()
def roll(d: Draw) -> Any:
    x, count = d.tensor(ARRAY, DTYPES), d.pick(1, 2)
    return tf.roll(x, d.several(count, -9, 9), [d.axis(x) for _ in range(count)])


@step()
def slice_by_size(d: Draw) -> Any:
    x = d.tensor(ARRAY, DTYPES)
    least = [min(size) for size in d.sizes(x)]
    begin = [d.between(0, size - 1) for size in least]
    sizes = [d.pick(-1, d.between(1, size - at)) for size, at in zip(least, begin, strict=True)]
    if d.chance(0.3):
        begin[0], sizes[0] = d.indices([], least[0], ["int32"]), 1
    return tf.slice(x, begin, sizes)


@step(weight=4)
def strided_slice(d: Draw) -> Any:
    x = d.tensor(ARRAY, DTYPES)
    spec: list[Any] = []
    for axis, size in enumerate(d.sizes(x)):
        start, stop = (d.pick(None, None, d.between(-8, 8)) for _ in range(2))
        if d.chance(0.15):
            stop = tf.shape(x)[axis] - 1
        if d.chance(0.2):
            spec.append(d.between(-min(size), min(size) - 1))
        elif d.chance(0.1):
            spec.append(d.indices([], min(size), ["int32"]))
        else:
            spec.append(slice(start, stop, d.pick(1, 1, 1, 2, 3, -1, -2)))
    if d.chance(0.3):
        at = d.between(0, len(spec))
        spec[at : d.between(at, len(spec))] = [...]
    if d.chance(0.3):
        spec.insert(d.between(0, len(spec)), None)
    return x[tuple(spec)]


@step()
def bucketize(d: Draw) -> Any:
    boundaries = sorted(each / 2 for each in d.several(d.between(1, 4), -4, 4))
    return ops.Bucketize(input=d.tensor(ANY, COMMON, exact=True), boundaries=boundaries)


@step()
def search_sorted(d: Draw) -> Any:
    x = d.tensor("??", COMMON, exact=True)
    sizes = [d.sizes(x)[0], *d.new_sizes("?")]
    rows = d.feed(sizes, lambda shape: np.sort(d.numbers(shape, x.dtype.name)))
    return d.op("LowerBound UpperBound")(sorted_inputs=rows, values=x, out_type=d.pick(*INDICES))


@step(weight=3)
def gather(d: Draw) -> Any:
    x = d.tensor(range(1, 5), DTYPES)
    axis = d.between(0, x.shape.rank - 1)
    batch = d.pick(0, d.between(0, axis))
    own = d.pick([], [3], [2, 2], d.new_sizes("?"))
    indices = d.indices([*d.sizes(x)[:batch], *own], d.least(x, axis))
    if axis == 0 and d.chance(0.3):
        return ops.Gather(params=x, indices=indices)
    axis -= d.pick(0, x.shape.rank)
    return ops.GatherV2(params=x, indices=indices, axis=axis, batch_dims=batch)


def cells(d: Draw, x: Any, distinct: bool) -> Any:
    """Rows of indices into the first axes of `x`."""
    bounds = [min(size) for size in d.sizes(x)][: d.between(1, x.shape.rank)]
    total = int(np.prod(bounds))
    count = tuple(min(size, total) for size in d.new_sizes("?")[0])

    def make(shape: list[int]) -> Any:
        flat = d.rng.choice(total, shape[0], replace=not distinct)
        return np.stack(np.unravel_index(flat, bounds), -1).astype(dtype)

    dtype = d.pick(*INDICES)
    indices = d.feed([(count[0], count[1]), len(bounds)], make)
    return d.pick(indices, indices, indices[:, None])


@step()
def gather_nd(d: Draw) -> Any:
    x = d.tensor(range(1, 5), DTYPES)
    return ops.GatherNd(params=x, indices=cells(d, x, distinct=False))


@step(weight=2)
def scatter(d: Draw) -> Any:
    x, kind = d.tensor(range(1, 5), COMMON), d.pick("Nd", "Add", "Sub", "Max", "Min", "Update")
    indices = cells(d, x, distinct=kind == "Update")
    updates = d.like(tf.gather_nd(x, indices))
    if kind == "Nd":
        return tf.scatter_nd(indices, updates, tf.shape(x, indices.dtype))
    return d.op(f"TensorScatter{kind}")(tensor=x, indices=indices, updates=updates)


@step()
def sparse_to_dense(d: Draw) -> Any:
    x = d.tensor("?", COMMON)
    indices = d.feed(
        [d.sizes(x)[0], 2],
        lambda shape: np.stack([np.arange(shape[0]), d.rng.integers(0, 3, shape[0])], 1),
    )
    return ops.SparseToDense(
        sparse_indices=indices,
        output_shape=tf.stack([tf.size(x, tf.int64) + 1, 3]),
        sparse_values=d.pick(x, x, x[0]),
        default_value=d.constant([], x),
    )


@step()
def invert_permutation(d: Draw) -> Any:
    x = d.tensor(ARRAY)
    order = d.feed(d.sizes(x)[:1], lambda shape: d.rng.permutation(shape[0]).astype(np.int32))
    return tf.gather(x, tf.math.invert_permutation(order))


@step(sized_by_values=True)
def unique(d: Draw) -> Any:
    x = d.tensor("?", COMMON, exact=True)
    return tuple(d.op("Unique UniqueWithCounts")(x=x, out_idx=d.pick(*INDICES)))


@step(sized_by_values=True)
def where(d: Draw) -> Any:
    x = d.tensor(ARRAY, (*COMMON, "bool", "bool"), exact=True)
    if d.chance():
        return tf.where(x)
    return tf.boolean_mask(x, d.fresh(d.sizes(x)[: d.pick(1, 2)], "bool"))


@step(sized_by_values=True)
def partition(d: Draw) -> Any:
    x = d.tensor(ARRAY, COMMON)
    groups = d.indices(d.sizes(x)[:1], 3, ["int32"])
    parts = tf.dynamic_partition(x, groups, 3)
    places = tf.dynamic_partition(tf.range(tf.shape(x)[0]), groups, 3)
    return parts, d.op("DynamicStitch ParallelDynamicStitch")(indices=places, data=parts)


@step(weight=0.5)
def stitch(d: Draw) -> Any:
    x = d.tensor(d.pick("c", "c?", "c?c"), COMMON)
    places = list(d.rng.permutation(2 * x.shape[0]).astype(np.int32).reshape(2, -1))
    return d.op("DynamicStitch ParallelDynamicStitch")(indices=places, data=[x, d.like(x)])


def bin_weights(d: Draw, values: Any) -> Any:
    dtype = d.pick(*COMMON)
    return d.fresh(d.sizes(values), dtype) if d.chance(0.3) else tf.constant([], dtype)


@step()
def bincount(d: Draw) -> Any:
    values, size = d.indices(d.new_sizes("?"), 7, ["int32"]), d.between(1, 8)
    if d.chance():
        return ops.Bincount(arr=values, size=size, weights=bin_weights(d, values))
    return ops.DenseBincount(input=values, size=size, weights=bin_weights(d, values))


@step()
def bincount_rows(d: Draw) -> Any:
    values, binary = d.indices(d.new_sizes(d.pick("?", "??", "??")), 7), d.chance()
    weights = tf.constant([]) if binary else bin_weights(d, values)
    size = d.between(1, 8)
    return ops.DenseBincount(input=values, size=size, weights=weights, binary_output=binary)


@step(keeps_exact=False, sized_by_values=True)
def sorted_segments(d: Draw) -> Any:
    x = d.tensor(ARRAY, COMMON)
    op = d.op("SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum")
    return op(
        data=tf.clip_by_value(x, -2, 2), segment_ids=sorted_ids(d, d.sizes(x)[0]) * d.pick(1, 2)
    )


@step(keeps_exact=False, sized_by_values=True)
def sparse_segments(d: Draw) -> Any:
    x, count = d.tensor(ARRAY), d.new_sizes("?")[0]
    op = d.op("SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum")
    ids = sorted_ids(d, count) * d.pick(1, 2)
    return op(data=x, indices=d.indices([count], d.least(x, 0)), segment_ids=ids)


@step(keeps_exact=False)
def unsorted_segments(d: Draw) -> Any:
    x, kind = d.tensor(ARRAY, COMMON), d.pick("Max", "Min", "Prod", "Sum")
    # A negative number drops its row.
    ids = d.indices(d.sizes(x)[: d.pick(1, 1, 2)], 4) - d.pick(0, 1)
    x = tf.clip_by_value(x, -1, 1) if kind == "Prod" else x
    return d.op(f"UnsortedSegment{kind}")(data=x, segment_ids=ids, num_segments=d.pick(4, 5))


@step()
def look_up(d: Draw) -> Any:
    x = d.tensor(range(4), INDICES)
    keys = tf.constant(d.rng.permutation(17)[: d.between(1, 9)] - 8, x.dtype)
    dtype = d.pick("float32", x.dtype.name)
    values = tf.constant(d.numbers(keys.shape, dtype))
    entries = tf.lookup.KeyValueTensorInitializer(keys, values)
    table = tf.compat.v1.lookup.StaticHashTable(entries, d.numbers([], dtype))
    d.session.run(table.initializer)
    return [table.lookup(x), table.size()][: d.pick(1, 1, 2)]
