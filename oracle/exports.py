"""Exports random networks to ONNX, and runs each in ONNX Runtime beside TensorFlow at two sizes.

Each step takes a batch of images and gives one, so that any can follow any other. That tries what
single ops do not: sizes that are computed, and transposes that move down the graph.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from support import Tool, argument_parser, open_session, require_same_array, run_checks, tf

# ONNX Runtime would report to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Random = np.random.Generator
Step = Callable[[Random, Any], Any]

SIZES = [(2, 9, 8), (1, 12, 13)]


def pick(rng: Random, *choices: Any) -> Any:
    return choices[rng.integers(len(choices))]


def weights(rng: Random, *shape: int) -> Any:
    return tf.constant(rng.uniform(-0.5, 0.5, shape), tf.float32)


def pair(rng: Random, most: int) -> list[int]:
    return [int(each) for each in rng.integers(1, most + 1, 2)]


def convolve(rng: Random, x: Any) -> Any:
    taps = weights(rng, *pair(rng, 4), x.shape[3], pick(rng, 2, 4))
    strides, dilations = pick(rng, (pair(rng, 3), 1), (1, pair(rng, 3)))
    return tf.nn.conv2d(x, taps, strides, "SAME", dilations=dilations)


def convolve_each_channel(rng: Random, x: Any) -> Any:
    taps, stride = weights(rng, *pair(rng, 3), x.shape[3], 1), pick(rng, 1, 2)
    return tf.nn.depthwise_conv2d(x, taps, [1, stride, stride, 1], "SAME")


def convolve_backwards(rng: Random, x: Any) -> Any:
    sizes, stride = tf.shape(x), pick(rng, 1, 2, 3)
    shape = tf.stack([sizes[0], sizes[1] * stride, (sizes[2] - 1) * stride + 1, 2])
    return tf.nn.conv2d_transpose(x, weights(rng, *pair(rng, 4), 2, x.shape[3]), shape, stride)


def pool(rng: Random, x: Any) -> Any:
    return pick(rng, tf.nn.max_pool2d, tf.nn.avg_pool2d)(x, pair(rng, 4), pair(rng, 3), "SAME")


def pad(rng: Random, x: Any) -> Any:
    margins = [[0, 0], *rng.integers(0, 2, (2, 2)).tolist(), [0, 0]]
    return tf.pad(x, margins, pick(rng, "CONSTANT", "SYMMETRIC"))


def cut(rng: Random, x: Any) -> Any:
    spans = slice(None, None, -1), slice(None, None, 2), slice(-4, None), slice(5, None, -2)
    return x[:, pick(rng, *spans), pick(rng, *spans)]


def resize(rng: Random, x: Any) -> Any:
    size = pick(rng, tf.shape(x)[1:3] + 3, pair(rng, 9))
    return tf.image.resize(x, size, pick(rng, "bilinear", "nearest", "bicubic"))


def gate(rng: Random, x: Any) -> Any:
    reduce = pick(rng, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
    return x * tf.sigmoid(reduce(x, pick(rng, [1, 2], [3], [0, 2], [1]), keepdims=True))


def mix_pixels(rng: Random, x: Any) -> Any:
    rows = tf.reshape(x, [tf.shape(x)[0], -1, x.shape[3]])
    scores = tf.nn.softmax(tf.matmul(rows, rows, transpose_b=True))
    return tf.reshape(tf.einsum("bij,bjc->bic", scores, rows), tf.shape(x))


def branch(rng: Random, x: Any) -> Any:
    return tf.cond(tf.shape(x)[0] > 1, lambda: convolve_each_channel(rng, x), lambda: -x[:, ::2])


def scan(rng: Random, x: Any) -> Any:
    columns, matrix = tf.transpose(x, [2, 0, 1, 3]), weights(rng, x.shape[3], x.shape[3])
    states = tf.scan(lambda state, column: tf.tanh(state @ matrix + column), columns)
    return tf.transpose(states, [1, 2, 0, 3])


STEPS: list[Step] = [
    *[convolve] * 3,
    *(convolve_each_channel, convolve_backwards, pool, pad, cut, resize, gate),
    *(mix_pixels, branch, scan),
    lambda rng, x: pick(rng, tf.nn.relu6, tf.nn.gelu, tf.nn.softplus, tf.math.expm1)(tf.tanh(x)),
    lambda rng, x: x + weights(rng, x.shape[3]),
    lambda rng, x: tf.concat([x, tf.abs(x)], pick(rng, 1, 2, 3)),
    lambda rng, x: tf.transpose(x, [0, 2, 1, 3]),
    lambda rng, x: tf.roll(x, pick(rng, -3, 1), pick(rng, 1, 2, 3)),
    lambda rng, x: tf.math.cumprod(tf.tanh(x), pick(rng, 1, 2), reverse=pick(rng, True, False)),
    lambda rng, x: tf.nn.depth_to_space(tf.tile(x, [1, 1, 1, 4]), 2)[:, :16, :16],
]


def ramp(*shape: int) -> Any:
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def last_product(x: Any, y: Any) -> Any:
    return tf.raw_ops.Einsum(inputs=[x, y], equation="...ij,...jk->...ik")[-1]


# Inputs on which the ONNX op of the same name gives another result than TensorFlow's.
EDGES: dict[str, tuple[Callable[..., Any], list[Any]]] = {
    "a batch of one is stretched": (last_product, [ramp(1, 2, 3), ramp(4, 3, 2)]),
    "the tail of a sigmoid": (lambda x: tf.math.log(tf.sigmoid(x)), [-ramp(30)]),
    "a large sum": (tf.reduce_sum, [np.array([[2**60 + 1, 3], [0, 1]], np.int64)]),
    "a sum of nothing": (partial(tf.reduce_sum, axis=1), [np.zeros((2, 0), np.int32)]),
    "sums of no rows": (partial(tf.reduce_sum, axis=1), [np.zeros((0, 2), np.int32)]),
    "a product that wraps": (tf.reduce_prod, [np.array([[100000, 3], [100001, 1]], np.int32)]),
    "a product of nothing": (partial(tf.reduce_prod, axis=1), [np.zeros((2, 0), np.int32)]),
    "a maximum with a NaN": (tf.reduce_max, [np.array([1, np.nan, 3], np.float32)]),
    "a maximum of nothing": (tf.reduce_max, [np.zeros(0, np.int8)]),
    "NaNs are distinct": (lambda x: tf.unique(x).y, [np.array([1, np.nan, 0, 1, np.nan], "f")]),
    "nothing is distinct": (lambda x: tf.unique(x).y, [ramp(0)]),
    "a NaN is not the greatest": (tf.argmax, [np.array([np.nan, 1, 3], np.float32)]),
    "a mean of nothing": (tf.reduce_mean, [ramp(0)]),
    "a window past the image": (lambda x: tf.nn.max_pool2d(x, 2, 2, "VALID"), [ramp(1, 1, 4, 1)]),
    "a fed shape with a zero": (
        lambda x, shape: tf.reshape(x, [shape[0], shape[1]]),
        [ramp(0, 4), np.array([0, -1], np.int32)],
    ),
}


def build(seed: int) -> Any:
    """Odd seeds have TensorFlow 1's control flow."""
    rng, v1 = np.random.default_rng(seed), tf.compat.v1
    (v1.disable_control_flow_v2 if seed % 2 else v1.enable_control_flow_v2)()
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, None, None, 3], "x")
        for _ in range(rng.integers(2, 7)):
            x, before = pick(rng, *STEPS)(rng, x), x
            if x.shape[3] is None:
                x.set_shape([None, None, None, before.shape[3]])
        tf.identity(x, "y")
    return graph.as_graph_def()


def export(tool: Tool, graph_def: Any) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        model, out = Path(scratch, "graph.pb"), Path(scratch, "model.onnx")
        model.write_bytes(graph_def.SerializeToString())
        tool.run("export", model, "--outputs", "y", "-o", out)
        return onnxruntime.InferenceSession(out)


def check(tool: Tool, seed: int) -> None:
    graph_def, rng = build(seed), np.random.default_rng(seed)
    exported = export(tool, graph_def)
    with open_session(graph_def) as session:
        for sizes in SIZES:
            x = rng.uniform(-1, 1, (*sizes, 3)).astype(np.float32)
            (actual,) = exported.run(["y"], {exported.get_inputs()[0].name: x})
            require_same_array(f"y of {sizes}", session.run("y:0", {"x:0": x}), actual, 1e-4)


def check_edge(tool: Tool, compute: Callable[..., Any], feeds: list[Any]) -> None:
    """The graph knows the ranks of its inputs, and none of their sizes."""
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(x.dtype, [None] * x.ndim, "x") for x in feeds]
        tf.identity(compute(*inputs), "y")
    by_name = {each.name: x for each, x in zip(inputs, feeds, strict=True)}
    (actual,) = export(tool, graph.as_graph_def()).run(["y"], by_name)
    with open_session(graph.as_graph_def()) as session:
        expected = session.run("y:0", by_name)
    require_same_array("y", expected, actual, 1e-4)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--count", type=int, default=2000)
    args = parser.parse_args()
    checks = [(name, partial(check_edge, args.tool, *edge)) for name, edge in EDGES.items()]
    checks += [(f"network {seed}", partial(check, args.tool, seed)) for seed in range(args.count)]
    return run_checks(checks, args.only)


if __name__ == "__main__":
    sys.exit(main())
