"""Small graphs on which a reader goes wrong unless `--target` rewrites or refuses them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from readers_run import READERS, Build, Feeds, Inputs
from support import tf, v1_control_flow

raw, v1 = tf.raw_ops, tf.compat.v1
IMAGE = (2, 5, 6, 4)
MARGINS = [[0, 0], [1, 2], [0, 1], [0, 0]]
ALL = " ".join(READERS)
ALL_BUT_OPENCV = "openvino onnx tflite"


@dataclass(frozen=True)
class Case:
    build: Build
    readers: str = ALL
    beyond: str = ""
    """The targets that must refuse it."""
    dtype: str = "float32"
    relative: bool = False
    """Whether even the smallest results must be right to several digits."""
    channels_first: bool = False

    def run(self, reader: str, path: Path, feeds: Feeds, fetches: list[str]) -> list[Any]:
        if reader != "opencv" or not self.channels_first:
            return READERS[reader](path, feeds, fetches)
        # The images have their channels first already, so undo the moves that `run_opencv` makes.
        feeds = {name: np.moveaxis(x, 1, -1) for name, x in feeds.items()}
        results = READERS[reader](path, feeds, fetches)
        return [np.moveaxis(y, -1, 1) if y.ndim == 4 else y for y in results]


CASES: dict[str, Case] = {}


def add(name: str, build: Build, readers: str = ALL, **fields: Any) -> None:
    CASES[name] = Case(build, readers, **fields)


def of_random(function: Callable[[Any], Any], *shape: int) -> Build:
    """`function` of one random input."""
    return lambda inputs: function(inputs(*shape))


def of_values(function: Callable[[Any], Any], *values: float, dtype: Any = np.float32) -> Build:
    """`function` of a row of values."""
    return lambda inputs: function(inputs.given(np.array([values], dtype)))


# Functions near zero and far from it.
SMALL = (1e-20, -1e-9, 1e-5, -1e-3, 0, 0.03, 0.3, -0.5, 0.7, -0.9999)
LARGE = (-100, -80, -12, -3, 1.5, 4.5, 9, 30, 80, 100, 1e30, np.inf, -np.inf)
add("expm1", of_values(tf.math.expm1, *SMALL, *LARGE), relative=True)
add("log1p", of_values(tf.math.log1p, *SMALL, -1, 2, 1e30), relative=True)
add("erfc", of_values(tf.math.erfc, *SMALL, *LARGE), relative=True)
add("erf", of_values(tf.math.erf, *SMALL, *LARGE), "opencv onnx tflite", relative=True)
add("softplus", of_values(tf.nn.softplus, *SMALL, *LARGE), "opencv onnx tflite", relative=True)
add("xlog1py", of_values(lambda x: tf.math.xlog1py(x, x), *SMALL), "openvino tflite", relative=True)
add("gelu", of_random(tf.nn.gelu, 3, 4))
add("gelu as BERT has it", of_random(lambda x: x * (0.5 * (1 + tf.math.erf(x / 2**0.5))), 3, 4))

# Outputs and inputs.
add("output is an input", of_random(lambda x: (x, -x), 3, 4))
add("output is constant", lambda inputs: (-inputs(3, 4), inputs.weights(2, 2)), beyond="opencv")
add(
    "inputs joined",
    lambda inputs: (
        tf.concat([inputs(1, 4), inputs(1, 2), inputs.weights(1, 3)], 1) @ inputs.weights(9, 2)
    ),
)
add("output twice", of_random(lambda x: [tf.tanh(x)] * 2, 3, 4))
add("outputs are ports", of_random(lambda x: tf.split(x, 2, 1)[::-1], 3, 4))
add("output goes on", of_random(lambda x: (y := x @ tf.ones([4, 2]), tf.nn.relu(y)), 3, 4))
add(
    "unused inputs",
    lambda inputs: [inputs(2, 2), -inputs(3, 4), inputs.given(np.ones((1, 2), np.int32))][1],
)


def floor_division(inputs: Inputs) -> Any:
    a, b = inputs(4, 8), inputs(4, 8)
    return a // b, a % b


# Dtypes.
add(
    "half convolution",
    lambda inputs: tf.nn.conv2d(inputs(*IMAGE), inputs.weights(3, 3, 4, 2), 1, "SAME"),
    dtype="float16",
    beyond="opencv",
)
add(
    "half clip",
    lambda inputs: tf.clip_by_value(inputs(3, 4), 0, 1),
    ALL_BUT_OPENCV,
    dtype="float16",
)
add(
    "bfloat16 product",
    lambda inputs: tf.nn.relu(inputs(3, 4) @ inputs.weights(4, 2)) * 0.5,
    ALL_BUT_OPENCV,
    beyond="onnx",
    dtype="bfloat16",
)
add(
    "double convolution",
    lambda inputs: tf.nn.conv2d(inputs(*IMAGE), inputs.weights(1, 1, 4, 2), 1, "SAME"),
    dtype="float64",
    beyond="opencv onnx tflite",
)
add(
    "bytes wrap",
    lambda inputs: inputs(3, 4) * inputs(3, 4) - inputs(3, 4),
    ALL_BUT_OPENCV,
    dtype="uint8",
)
for narrow, beyond in (("int8", ""), ("uint8", "tflite")):
    add(
        f"{narrow} product",
        lambda inputs: tf.matmul(inputs(2, 3, 4), inputs.weights(2, 4, 5), output_type=tf.int32),
        ALL_BUT_OPENCV,
        beyond=beyond,
        dtype=narrow,
    )
add(
    "int8 dense",
    lambda inputs: tf.matmul(inputs(3, 4), inputs.weights(4, 5), output_type=tf.int32),
    ALL_BUT_OPENCV,
    beyond="tflite",
    dtype="int8",
)
add("floor division", floor_division, ALL_BUT_OPENCV, dtype="int32")
add(
    "large remainder",
    of_values(lambda x: x % 1000, 2**24 + 1, -123456789, dtype=np.int32),
    ALL_BUT_OPENCV,
)
add(
    "large constant",
    lambda inputs: inputs(3) * 2**40,
    ALL_BUT_OPENCV,
    beyond="openvino",
    dtype="int64",
)
add(
    "odd spectrum",
    of_random(lambda x: tf.abs(tf.signal.rfft(x)), 3, 6),
    ALL_BUT_OPENCV,
    beyond="tflite",
)
add("spectrum", of_random(lambda x: tf.abs(tf.signal.rfft(x)), 3, 8), ALL_BUT_OPENCV)

# Forms of single ops.
add(
    "select past a NaN",
    of_random(lambda x: tf.where(x > 0, tf.math.log(x), x), 3, 4),
    ALL_BUT_OPENCV,
)
add(
    "select rows",
    lambda inputs: raw.Select(condition=inputs(3) > 0, x=inputs(3, 3), y=inputs(3, 3)),
    ALL_BUT_OPENCV,
)
add(
    "one-hot of -1",
    of_values(lambda x: tf.one_hot(x, 3), 0, -1, 5, 2, dtype=np.int32),
    ALL_BUT_OPENCV,
)
add(
    "scatter twice",
    of_random(lambda x: tf.scatter_nd([[2], [0], [2]], x, [4, 4]), 3, 4),
    ALL_BUT_OPENCV,
)
add("roll", of_random(lambda x: tf.roll(x, [1], [1]), 3, 4), ALL_BUT_OPENCV)
add("clip", of_random(lambda x: raw.ClipByValue(t=x, clip_value_min=0.0, clip_value_max=1.0), 3, 4))
add("local response", of_random(lambda x: tf.nn.lrn(x, 1, 2.0, 0.5, 0.5), *IMAGE))
add(
    "batch statistics",
    lambda inputs: v1.nn.fused_batch_norm(inputs(*IMAGE), inputs.weights(4), inputs.weights(4))[0],
)
add(
    "fused resize",
    lambda inputs: raw.FusedResizeAndPadConv2D(
        input=inputs(1, 5, 6, 4),
        size=[7, 8],
        paddings=[[0, 0]] * 4,
        filter=inputs.weights(2, 2, 4, 3),
        mode="REFLECT",
        strides=[1] * 4,
        padding="SAME",
    ),
    "opencv",
)
add("argmax", lambda inputs: (tf.argmax(inputs(3, 4), -1), tf.argmin(inputs(2, 3, 4), 1)))
add("argmax of an image", of_random(lambda x: tf.argmax(x, 3), *IMAGE), beyond="opencv")
add(
    "product of batches",
    lambda inputs: raw.BatchMatMul(x=inputs(2, 3, 4), y=inputs(2, 4, 5)) + inputs.weights(5),
)
add(
    "volume",
    of_random(lambda x: tf.nn.max_pool3d(x, 2, 1, "SAME"), 1, 3, 3, 3, 3),
    beyond="opencv tflite",
)
add("slice adds and drops", of_random(lambda x: x[:, None, 1], *IMAGE))
add(
    "pool across channels",
    of_random(lambda x: tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"), *IMAGE),
    beyond=ALL,
)
add(
    "pool with margins",
    of_random(lambda x: tf.nn.max_pool(x, 3, 1, MARGINS), *IMAGE),
    beyond="tflite",
)
add(
    "mirror channels",
    of_random(lambda x: tf.pad(x, MARGINS[:1] * 3 + [[1, 1]], "REFLECT"), *IMAGE),
    beyond="opencv",
)
add(
    "sparse deconvolution",
    lambda inputs: tf.nn.conv2d_transpose(
        inputs(*IMAGE), inputs.weights(1, 1, 3, 4), [2, 10, 12, 3], 2
    ),
    beyond="onnx",
)
add(
    "old bicubic",
    of_random(lambda x: v1.image.resize_bicubic(x, [7, 11]), *IMAGE),
    "onnx",
    beyond="onnx",
)
add(
    "narrow range",
    of_random(
        lambda x: raw.FakeQuantWithMinMaxArgs(inputs=x, min=-1, max=1.5, narrow_range=True), 3, 4
    ),
    ALL_BUT_OPENCV,
    beyond="onnx tflite",
)


def draws_agree(inputs: Inputs) -> Any:
    row = inputs.given(np.zeros(9, np.float32), [None])
    first, second = (tf.random.uniform(tf.shape(row)) for _ in range(2))
    return row + tf.cast(tf.reduce_all(first == second), tf.float32)


add("two draws", draws_agree, ALL_BUT_OPENCV)


def channels_first(inputs: Inputs) -> Any:
    def layer(op: Callable[..., Any], image: Any, *more: Any) -> Any:
        if inputs.is_reference:
            return tf.transpose(op(tf.transpose(image, [0, 2, 3, 1]), *more), [0, 3, 1, 2])
        return op(image, *more, data_format="NCHW")

    image = tf.pad(inputs(2, 3, 6, 8) * inputs.weights(3, 1, 1), [[0, 0], [0, 0], [1, 0], [0, 2]])
    deep = layer(tf.nn.conv2d, image, inputs.weights(3, 3, 3, 4), 1, "SAME")
    deep = tf.concat([tf.nn.relu(layer(tf.nn.bias_add, deep, inputs.weights(4))), image], 1)
    deep = layer(tf.nn.max_pool2d, deep, 2, 2, "VALID")
    return deep * 2, deep[:, 1:], tf.reshape(deep, [2, -1]), tf.reduce_mean(deep, [2, 3])


add("channels first", channels_first, channels_first=True)


def add_flow(name: str, build: Build, old_beyond: str = "", new_beyond: str = "") -> None:
    """Adds two cases: one with TensorFlow 1's control flow, and one with functions."""

    def build_old(inputs: Inputs) -> Any:
        with v1_control_flow():
            return build(inputs)

    add(f"old {name}", build_old, ALL_BUT_OPENCV, beyond=old_beyond)
    add(name, build, ALL_BUT_OPENCV, beyond=new_beyond)


def repeat(step: Callable[[Any, Any], Any], start: Any) -> Any:
    return tf.while_loop(lambda i, _: i < 3, lambda i, s: (i + 1, step(i, s)), (0, start))[1]


def checked_step(_: Any, state: Any) -> Any:
    with tf.control_dependencies([tf.Assert(tf.reduce_all(state < 99), [state])]):
        half = tf.constant(0.5)
    return state * half


def scale_or_not(inputs: Inputs) -> Any:
    image = tf.nn.conv2d(inputs(*IMAGE), inputs.weights(3, 3, 4, 4), 1, "SAME")
    return -tf.cond(inputs.given(np.array(False)), lambda: image * 2, lambda: image)


def scan(x: Any, *, reverse: bool) -> Any:
    return tf.scan(lambda state, row: tf.tanh(state + row), x, tf.zeros([4]), reverse=reverse)


add_flow(
    "cond",
    of_random(
        lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: (x * 2, x), lambda: (-x, x * x)), 3, 4
    ),
)
add_flow("scaling in a branch", scale_or_not)
add_flow("loop with a check", of_random(lambda x: repeat(checked_step, x), 3, 4))
add_flow("loop over rows", of_random(lambda x: repeat(lambda i, s: s + x[i], tf.zeros([4])), 3, 4))
add_flow("map", of_random(lambda x: tf.map_fn(tf.tanh, x), 2, 5, 4), old_beyond="tflite")
add_flow("scan", of_random(lambda x: scan(x, reverse=False), 3, 4), old_beyond="tflite")
add_flow(
    "backward scan",
    of_random(lambda x: scan(x, reverse=True), 3, 4),
    old_beyond="onnx tflite",
    new_beyond="onnx",
)
