"""Steps on images and volumes: convolutions, pools, norms, resizing and boxes."""

from typing import Any

import numpy as np

from exports_draw import COMMON, Draw, Size, step
from support import tf

ops = tf.raw_ops


def window(d: Draw, x: Any, padding: Any, rates: Any = (1, 1, 1)) -> list[int]:
    """A size for each spatial axis. Without padding, the dilated window fits in the image."""
    room = [min(size) for size in d.sizes(x)[1:-1]]
    return [
        d.between(1, 4 if padding == "SAME" else min(4, (size - 1) // rate + 1))
        for size, rate in zip(room, rates, strict=False)
    ]


def strides_or_rates(d: Draw, count: int = 2) -> tuple[list[int], list[int]]:
    ones, some = [1] * count, d.several(count, 1, 3)
    return (some, ones) if d.chance(0.7) else (ones, some)


def framed(sizes: list[int]) -> list[int]:
    """The sizes of the spatial axes, between a 1 for the batch and a 1 for the channels."""
    return [1, *sizes, 1]


def any_padding(d: Draw) -> dict[str, Any]:
    if d.chance(0.2):
        return {"padding": "EXPLICIT", "explicit_paddings": [0, 0, *d.several(4, 0, 2), 0, 0]}
    return {"padding": d.pick("SAME", "VALID")}


def convolved(d: Draw, x: Any) -> Any:
    padding, (strides, rates) = any_padding(d), strides_or_rates(d)
    groups = 2 if x.shape[3] % 2 == 0 and d.chance(0.3) else 1
    sizes = window(d, x, padding["padding"], rates)
    taps = d.weights(*sizes, x.shape[3] // groups, groups * d.between(1, 3))
    if d.chance(0.1):
        taps = d.like(taps)
    return ops.Conv2D(
        input=x, filter=taps, strides=framed(strides), dilations=framed(rates), **padding
    )


def convolved_by_channel(d: Draw, x: Any) -> Any:
    padding, strides = any_padding(d), framed([d.pick(1, 1, 2)] * 2)
    taps = d.weights(*window(d, x, padding["padding"]), x.shape[3], d.pick(1, 1, 2))
    return ops.DepthwiseConv2dNative(input=x, filter=taps, strides=strides, **padding)


@step(weight=4)
def convolve(d: Draw) -> Any:
    return convolved(d, d.tensor("???c"))


@step(weight=2)
def convolve_each_channel(d: Draw) -> Any:
    return convolved_by_channel(d, d.tensor("???c"))


@step()
def convolve_volume(d: Draw) -> Any:
    x, padding = d.tensor("????c"), d.pick("SAME", "VALID")
    taps = d.weights(*window(d, x, padding), x.shape[4], d.pick(1, 2))
    return tf.nn.conv3d(x, taps, framed(d.several(3, 1, 2)), padding)


@step(weight=2)
def convolve_backwards(d: Draw) -> Any:
    x, padding = d.tensor(d.pick("???c", "???c", "????c")), d.pick("SAME", "VALID")
    count, channels, sizes = x.shape.rank - 2, d.between(1, 3), tf.shape(x)
    strides, taps = d.several(count, 1, 5 - count), d.several(count, 1, 6 - count)
    grown = [
        (sizes[axis] - 1) * stride + (1 if padding == "SAME" else tap) + d.between(0, stride - 1)
        for axis, (stride, tap) in enumerate(zip(strides, taps, strict=True), 1)
    ]
    transposed = tf.nn.conv2d_transpose if count == 2 else tf.nn.conv3d_transpose
    filters, shape = d.weights(*taps, channels, x.shape[-1]), [sizes[0], *grown, channels]
    y = transposed(x, filters, tf.stack(shape), framed(strides), padding)
    y.set_shape([None] * (count + 1) + [channels])
    return y


def pool_strides(d: Draw, x: Any) -> list[int]:
    """In a volume, strides stop at 2: past that, Eigen may shift the windows from `SAME`'s rule."""
    return d.several(2, 1, 3) if x.shape.rank == 4 else d.several(3, 1, 2)


@step(weight=2)
def max_pool(d: Draw) -> Any:
    x, padding = d.tensor(d.pick("????", "???c", "???c", "????c")), d.pick("SAME", "VALID")
    pool = tf.nn.max_pool2d if x.shape.rank == 4 else tf.nn.max_pool3d
    return pool(x, window(d, x, padding), pool_strides(d, x), padding)


@step(keeps_exact=False, weight=2)
def average_pool(d: Draw) -> Any:
    x, padding = d.tensor(d.pick("????", "???c", "???c", "????c")), d.pick("SAME", "VALID")
    pool = tf.nn.avg_pool2d if x.shape.rank == 4 else tf.nn.avg_pool3d
    return pool(x, window(d, x, padding), pool_strides(d, x), padding)


@step()
def max_pool_with_places(d: Draw) -> Any:
    x, padding = d.tensor("???c", exact=True), d.pick("SAME", "VALID")
    sizes, strides = window(d, x, padding), d.several(2, 1, 3)
    return tuple(
        tf.nn.max_pool_with_argmax(x, sizes, strides, padding, include_batch_in_index=d.chance())
    )


@step()
def patches(d: Draw) -> Any:
    x, padding, rates = d.tensor("???c"), d.pick("SAME", "VALID"), d.several(2, 1, 2)
    sizes, strides = framed(window(d, x, padding, rates)), framed(d.several(2, 1, 3))
    return tf.image.extract_patches(x, sizes, strides, framed(rates), padding)


@step()
def dilate(d: Draw) -> Any:
    x, padding, rates = d.tensor("???c"), d.pick("SAME", "VALID"), d.several(2, 1, 2)
    taps, strides = d.weights(*window(d, x, padding, rates), x.shape[3]), d.several(2, 1, 2)
    return tf.nn.dilation2d(x, taps, framed(strides), padding, "NHWC", framed(rates))


def normalised(d: Draw, x: Any, layout: str = "NHWC", training: bool = False) -> Any:
    channels = x.shape[layout.index("C")]
    return d.op("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")(
        x=x,
        scale=d.weights(channels) + 0.25,
        offset=d.weights(channels),
        mean=[] if training else d.weights(channels),
        variance=[] if training else d.weights(channels) + 1,
        epsilon=d.pick(0.01, 0.25),
        data_format=layout,
        is_training=training,
    )[0]


@step(keeps_exact=False, weight=2)
def batch_norm(d: Draw) -> Any:
    pattern, layout = d.pick(("???c", "NHWC"), ("???c", "NHWC"), ("?c??", "NCHW"))
    return normalised(d, d.tensor(pattern), layout, training=d.chance(0.25))


@step(keeps_exact=False)
def local_response_norm(d: Draw) -> Any:
    x = d.tensor("???c")
    return tf.nn.lrn(x, d.between(0, 3), d.pick(1, 2), d.pick(1, 0.1), d.pick(0.5, 0.75, 1))


def padded_to_blocks(d: Draw, x: Any, blocks: list[int]) -> Any:
    """The margins that make each spatial size a multiple of its block."""
    margins = []
    for axis, block in enumerate(blocks, 1):
        before, size = d.between(0, 1), x.shape[axis] or tf.shape(x)[axis]
        margins.append([before, -(size + before) % block])
    return margins


@step()
def space_and_batch(d: Draw) -> Any:
    x = d.tensor(d.pick("??c", "???c"), COMMON)
    blocks = d.several(d.between(1, x.shape.rank - 2), 1, 3)
    y = tf.space_to_batch(x, blocks, padded_to_blocks(d, x, blocks))
    crops = [d.pick([0, 0], [1, 0], [0, 1]) for _ in blocks]
    return y, tf.batch_to_space(d.like(y), blocks, crops)


@step()
def space_and_depth(d: Draw) -> Any:
    x, block = d.tensor("???c", COMMON), d.pick(2, 2, 3)
    padded = tf.pad(x, [[0, 0], *padded_to_blocks(d, x, [block] * 2), [0, 0]])
    y = tf.nn.space_to_depth(padded, block)
    return y, tf.nn.depth_to_space(d.like(y), block)


@step(keeps_exact=False, weight=3)
def resize(d: Draw) -> Any:
    x, mode = d.tensor("???c"), d.pick("align_corners", "half_pixel_centers", None)
    size = d.pick(tf.shape(x)[1:3] + 3, tf.shape(x)[1:3] * 2, d.several(2, 1, 9))
    op = d.op("ResizeBilinear ResizeBilinear ResizeNearestNeighbor ResizeBicubic")
    return op(images=x, size=size, **({mode: True} if mode else {}))


@step(keeps_exact=False)
def crop_and_resize(d: Draw) -> Any:
    x, count = d.tensor("???c"), d.new_sizes("?")[0]
    # With these corners and sizes each place is exact, so none is at the border by rounding.
    corners = d.feed([count, 4], lambda shape: d.rng.integers(-1, 10, shape).astype("f") / 8)
    return tf.image.crop_and_resize(
        x,
        corners,
        d.indices([count], d.least(x, 0), ["int32"]),
        [d.pick(1, 2, 3, 5), d.pick(1, 2, 3, 5)],
        "nearest" if d.chance(0.1) else "bilinear",
        d.pick(0.0, -1.5),
    )


def boxes(d: Draw, *sizes: Size | int) -> Any:
    def make(shape: list[int]) -> Any:
        corner = d.rng.integers(0, 4, [*shape[:-1], 2])
        return np.concatenate([corner, corner + d.rng.integers(2, 6, corner.shape)], -1) / 8

    return d.feed([*sizes, 4], lambda shape: make(shape).astype(np.float32))


def scores(d: Draw, *sizes: Size | int) -> Any:
    """Scores that all differ, so that the order of boxes is defined."""

    def make(shape: list[int]) -> Any:
        count = int(np.prod(shape))
        return ((d.rng.permutation(count) + 1) / count).astype(np.float32).reshape(shape)

    return d.feed(sizes, make)


# No overlap of two boxes, and no score, is equal to one of these.
OVERLAPS, LEAST_SCORES = (0.1013, 0.3517, 0.6029), (-np.inf, 0.0, 0.3071)


def suppression(d: Draw) -> dict[str, Any]:
    count = d.new_sizes("?")[0]
    return {
        "boxes": boxes(d, count),
        "scores": scores(d, count),
        "max_output_size": d.between(1, 6),
        "iou_threshold": d.pick(*OVERLAPS),
    }


@step(sized_by_values=True)
def suppress(d: Draw) -> Any:
    if d.chance(0.3):
        return ops.NonMaxSuppressionV2(**suppression(d))
    arguments = suppression(d) | {"score_threshold": d.pick(*LEAST_SCORES)}
    if d.chance():
        return ops.NonMaxSuppressionV3(**arguments)
    if d.chance():
        return tuple(ops.NonMaxSuppressionV4(**arguments))
    return tuple(ops.NonMaxSuppressionV5(**arguments, soft_nms_sigma=0.0))


@step(keeps_exact=False, weight=0.5)
def suppress_and_pad(d: Draw) -> Any:
    arguments = suppression(d) | {"score_threshold": d.pick(*LEAST_SCORES)}
    if d.chance():
        return tuple(ops.NonMaxSuppressionV4(**arguments, pad_to_max_output_size=True))
    results = ops.NonMaxSuppressionV5(**arguments, soft_nms_sigma=0.0, pad_to_max_output_size=True)
    return tuple(results)


@step(keeps_exact=False, sized_by_values=True)
def suppress_softly(d: Draw) -> Any:
    arguments = suppression(d) | {"score_threshold": d.pick(*LEAST_SCORES)}
    mode = {"soft_nms_sigma": d.pick(0.25, 0.5), "pad_to_max_output_size": d.chance(0.3)}
    return tuple(ops.NonMaxSuppressionV5(**arguments, **mode))


@step(keeps_exact=False)
def suppress_by_class(d: Draw) -> Any:
    (batch, count), classes = d.new_sizes("??c")[:2], d.between(1, 3)
    results = tf.image.combined_non_max_suppression(
        boxes(d, batch, count, d.pick(1, classes)),
        scores(d, batch, count, classes),
        d.between(1, 4),
        d.between(1, 8),
        d.pick(*OVERLAPS),
        d.pick(*LEAST_SCORES),
        pad_per_class=d.chance(0.3),
        clip_boxes=d.chance(),
    )
    return tuple(results)
