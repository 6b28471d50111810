"""Inputs on which a runtime's op of the same name gives another result than TensorFlow's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from exports_draw import Case, plain_session
from support import tf

NAN, INF = np.nan, np.inf
LEAST, MOST = -(2**31), 2**31 - 1


def floats(*values: Any) -> Any:
    return np.array(values, np.float32)


def ints(*values: Any) -> Any:
    return np.array(values, np.int32)


def longs(*values: Any) -> Any:
    return np.array(values, np.int64)


def ramp(*shape: int) -> Any:
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def last_product(x: Any, y: Any) -> Any:
    return tf.raw_ops.Einsum(inputs=[x, y], equation="...ij,...jk->...ik")[-1]


def segment_maxima(x: Any, ids: Any) -> Any:
    return tf.math.unsorted_segment_max(x, ids, 3)


def log_of(compute: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Takes the logarithm of the result, so that the tolerance is relative even for a tiny one."""
    return lambda x: tf.math.log(compute(x))


SPECIAL = floats(NAN, INF, -INF, 0, 1, -1)
LARGE, TINY = floats(-200, -80, -20, 20, 80, 200), floats(1e-20, 1e-10, 1e-7, 1e-5)
SIGNS = [ints(7, -7, 7, -7, 0), ints(2, 2, -2, -2, -3)]
WIDE = [longs(2**53 + 1, -(2**62), 2**31, 2**32 + 1), longs(2**53, 3, 1, 2**31 + 5)]

EDGES: dict[str, tuple[Callable[..., Any], list[Any]]] = {
    "a batch of one is stretched": (last_product, [ramp(1, 2, 3), ramp(4, 3, 2)]),
    "the tail of a sigmoid": (log_of(tf.sigmoid), [-ramp(30)]),
    "a large sum": (tf.reduce_sum, [longs([2**60 + 1, 3], [0, 1])]),
    "a sum of nothing": (partial(tf.reduce_sum, axis=1), [np.zeros((2, 0), np.int32)]),
    "sums of no rows": (partial(tf.reduce_sum, axis=1), [np.zeros((0, 2), np.int32)]),
    "a product that wraps": (tf.reduce_prod, [ints([100000, 3], [100001, 1])]),
    "a product of nothing": (partial(tf.reduce_prod, axis=1), [np.zeros((2, 0), np.int32)]),
    "a maximum with a NaN": (tf.reduce_max, [floats(1, NAN, 3)]),
    "a maximum of nothing": (tf.reduce_max, [np.zeros(0, np.int8)]),
    "NaNs are distinct": (lambda x: tf.unique(x).y, [floats(1, NAN, 0, 1, NAN)]),
    "nothing is distinct": (lambda x: tf.unique(x).y, [ramp(0)]),
    "a NaN is not the greatest": (tf.argmax, [floats(NAN, 1, 3)]),
    "a mean of nothing": (tf.reduce_mean, [ramp(0)]),
    "a window past the image": (lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID"), [ramp(1, 1, 4, 1)]),
    "a fed shape with a zero": (
        lambda x, shape: tf.reshape(x, [shape[0], shape[1]]),
        [ramp(0, 4), ints(0, -1)],
    ),
    "ties for the greatest": (partial(tf.argmax, axis=1), [floats([1, 3, 3], [2, 2, 2])]),
    "ties for the least": (partial(tf.argmin, axis=0), [ints([1, 0], [1, 0], [2, 0])]),
    "ties among the top": (lambda x: tf.math.top_k(x, 4).indices, [floats(1, 2, 1, 2, 1, 2)]),
    "ties between zeros": (lambda x: tf.math.top_k(x, 3).indices, [floats(-0.0, 0, -0.0, -1)]),
    "a branch that gives a constant": (
        lambda x: tf.cond(x[0, 0] > 1, lambda: x[0] * 2, lambda: tf.constant([11, 22, 33])),
        [ints([1, 1, 1])],
    ),
    "a branch that the shapes rule out": (
        lambda x, y: tf.cond(tf.equal(tf.size(x), tf.size(y)), lambda: x + y, lambda: x),
        [floats(1, 2), floats(1, 2, 3)],
    ),
    "a map over no rows": (
        lambda x: tf.reduce_sum(tf.map_fn(lambda row: row * 2, tf.ensure_shape(x, [None, 3])), 0),
        [np.zeros((0, 3), np.float32)],
    ),
    "halves round to even": (tf.round, [floats(-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 8388609)]),
    "values on a boundary": (
        lambda x: tf.raw_ops.Bucketize(input=x, boundaries=[0, 1, 1, 2]),
        [floats(-INF, 0, 1, 2, INF)],
    ),
    "a cast truncates": (partial(tf.cast, dtype=tf.int32), [floats(-1.75, -0.5, 0.5, 2.75)]),
    "a cast wraps": (partial(tf.cast, dtype=tf.uint8), [ints(-1, 256, 300, MOST)]),
    "a cast of a NaN to bool": (partial(tf.cast, dtype=tf.bool), [floats(NAN, -0.0, 0.25)]),
    "a cast past float16": (
        lambda x: tf.cast(tf.cast(x, tf.float16), tf.float32),
        [floats(1e5, 2049, 1e-9)],
    ),
    "an addition that wraps": (tf.add, [ints(MOST, LEAST), ints(1, -1)]),
    "a multiplication that wraps": (tf.multiply, [ints(MOST, 65537), ints(2, 65537)]),
    "bytes that wrap": (lambda x: x * x + x, [np.array([15, 16, 255], np.uint8)]),
    "a sum that wraps": (tf.reduce_sum, [ints(MOST, MOST, 5)]),
    "a large power": (tf.pow, [longs(3, -7, 0), longs(39, 21, 0)]),
    "a mean of integers": (partial(tf.reduce_mean, axis=1), [ints([-7, 0], [7, 0], [1, 2])]),
    "powers of odd bases": (tf.pow, [floats(-2, -2, 0, 0, NAN, 1), floats(3, 0.5, 0, -1, 0, NAN)]),
    "a maximum of NaNs": (tf.maximum, [floats(NAN, 1, INF), floats(1, NAN, -INF)]),
    "a minimum of NaNs": (tf.minimum, [floats(NAN, 1, INF), floats(1, NAN, -INF)]),
    "a NaN is not at least one": (tf.greater_equal, [floats(NAN, 1, NAN), floats(1, NAN, NAN)]),
    "a NaN is not chosen": (lambda x: tf.where(x > 0, x, 0.0), [SPECIAL]),
    "an infinity times zero": (lambda x: x * 0.0, [SPECIAL]),
    "a safe division": (tf.math.divide_no_nan, [floats(1, INF, NAN, 0), floats(0, 0, 0, 2)]),
    "a safe product": (tf.math.multiply_no_nan, [floats(INF, NAN, 2), floats(0, 0, 3)]),
    "zero times a logarithm": (tf.math.xlogy, [floats(0, 0, 1), floats(0, -1, 0)]),
    "angles on the axes": (tf.atan2, [floats(0, 0, 1, -1, 0), floats(1, -1, 0, 0, 0)]),
    "a softmax of large numbers": (tf.nn.softmax, [floats([1e4, 0, 1e4], [-INF, 0, -1e9])]),
    "the tail of a log softmax": (tf.nn.log_softmax, [floats([0, -200, -1e4])]),
    "the tail of a softplus": (log_of(tf.nn.softplus), [-ramp(30)]),
    "the tail of erfc": (log_of(tf.math.erfc), [ramp(8)]),
    "a one-hot out of range": (partial(tf.one_hot, depth=3), [ints(-1, -3, 3, 1)]),
    "an empty segment": (segment_maxima, [floats(1, 2, 3), ints(0, -1, 2)]),
    "a slice past the end": (lambda x: x[5:1:-2, -9:9], [ramp(3, 2)]),
    "an empty slice": (lambda x: x[2:1], [ramp(3, 2)]),
    "an empty part": (lambda x, y: tf.concat([x, y], 0), [ramp(0, 2), ramp(1, 2)]),
    "an empty inner size": (tf.matmul, [ramp(2, 0), ramp(0, 3)]),
    "a gather of nothing": (tf.gather, [ramp(3, 2), ints()]),
    "all of nothing": (tf.reduce_all, [np.zeros(0, bool)]),
    "nothing is true": (tf.where, [np.zeros((2, 2), bool)]),
    "a loop of no turns": (
        lambda x: tf.while_loop(lambda y: y[0] > 9, lambda y: [y - 1], [x])[0],
        [ramp(2)],
    ),
    "a remainder of one": (lambda x: 1 % x, [ints(-5, 3, -2, 1)]),
    "a quotient of one": (lambda x, y: tf.truncatediv(1, x) * y, [ints(2, 3), ints(4, 9)]),
    "a range across all of int64": (
        lambda x: tf.range(x[0], x[1], x[2]),
        [longs(-(2**62) - 5, 2**62 + 9, 2**61)],
    ),
    "a falling range of large steps": (lambda x: tf.range(x[0], x[1], x[2]), [longs(7, -93, -25)]),
    "a size that wraps": (
        lambda x: tf.cast(tf.shape(x) * 1103515245, tf.int64),
        [ramp(3, 5)],
    ),
    "a NaN in a segment": (segment_maxima, [floats(1, NAN, 3, 2), ints(0, 0, 0, 2)]),
    "a NaN in a sorted segment": (tf.math.segment_min, [floats(NAN, 1, 3), ints(0, 0, 1)]),
    "a NaN in a scatter": (
        tf.tensor_scatter_nd_max,
        [floats(0, 0), ints([0], [0]), floats(3, NAN)],
    ),
    "NaNs in a pool": (
        lambda x: tf.nn.max_pool2d(x, [1, 2], [1, 2], "VALID"),
        [floats(NAN, 1, 2, NAN, -INF, -INF).reshape(1, 1, 6, 1)],
    ),
    "a NaN through a rectifier": (lambda x: tf.nn.relu(x) + tf.nn.relu6(x), [SPECIAL]),
    "logarithms of odd numbers": (tf.math.log, [floats(0, -1, 1e-30, 1e38)]),
    "Python's equality": (
        lambda x: tf.raw_ops.Equal(x=x, y=0, incompatible_shape_error=False),
        [ints(0, 1)],
    ),
    "a pool of negative numbers": (
        lambda x: tf.nn.max_pool2d(x, 3, 2, "SAME"),
        [-1 - ramp(1, 4, 4, 1)],
    ),
}

for function in (tf.math.floordiv, tf.math.floormod, tf.truncatediv, tf.truncatemod):
    EDGES[f"signs in {function.__name__}"] = function, SIGNS
for function in (tf.math.floordiv, tf.math.floormod, tf.maximum, tf.minimum, tf.less, tf.equal):
    EDGES[f"wide integers in {function.__name__}"] = function, WIDE
for function in (tf.abs, tf.sign, tf.reduce_max, tf.reduce_min, tf.argmax, tf.cumsum):
    EDGES[f"wide integers in {function.__name__}"] = function, WIDE[:1]
for function in (tf.math.expm1, tf.math.log1p, tf.sinh, tf.asinh, tf.atanh, tf.tanh):
    EDGES[f"tiny numbers in {function.__name__}"] = log_of(function), [TINY]
for function in (tf.nn.softplus, tf.nn.elu, tf.nn.gelu, tf.tanh, tf.exp, tf.asinh, tf.atan):
    EDGES[f"large numbers in {function.__name__}"] = function, [LARGE]
for function in (
    *(tf.math.is_finite, tf.math.is_inf, tf.math.is_nan, tf.sign, tf.floor, tf.exp, tf.tanh),
    *(tf.sqrt, tf.math.rsqrt, tf.math.log, tf.math.reciprocal, tf.sigmoid, tf.math.erf),
):
    EDGES[f"NaN and infinities in {function.__name__}"] = function, [SPECIAL]

NEEDS_KNOWN_SIZES = {"tflite": {"an empty inner size"}}
"""The edges on which a format's runtime fails if the sizes are not known, as the manual says."""


def edge_case(name: str) -> Case:
    """The graph knows the ranks of its inputs, and none of their sizes."""
    compute, arrays = EDGES[name]
    with tf.Graph().as_default() as graph, plain_session(graph) as session:
        inputs = [tf.compat.v1.placeholder(x.dtype, [None] * x.ndim, "x") for x in arrays]
        y = tf.identity(compute(*inputs), "y")
        expected = session.run(y, dict(zip(inputs, arrays, strict=True)))
    feeds = {each.op.name: x for each, x in zip(inputs, arrays, strict=True)}
    return Case(graph.as_graph_def(), [feeds], [{"y": np.asarray(expected)}])
