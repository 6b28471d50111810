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
GENERAL = "openvino onnx tflite"


@dataclass(frozen=True)
class Case:
    build: Build
    readers: str = " ".join(READERS)
    beyond: str = ""
    """The targets that must refuse it."""
    dtype: str = "float32"
    relative: bool = False
    """Whether even the smallest results must be right to several digits."""
    channels_first: bool = False

    def run(self, reader: str, path: Path, feeds: Feeds, fetches: list[str]) -> list[Any]:
        if reader != "opencv" or not self.channels_first:
            return READERS[reader](path, feeds, fetches)
        # These are in OpenCV's layout already, so undo what is done to other images.
        feeds = {name: np.moveaxis(x, 1, -1) for name, x in feeds.items()}
        results = READERS[reader](path, feeds, fetches)
        return [np.moveaxis(y, -1, 1) if y.ndim == 4 else y for y in results]


CASES: dict[str, Case] = {}


def add(name: str, build: Build, *how: str, **more: Any) -> None:
    CASES[name] = Case(build, *how, **more)  # type: ignore[arg-type]


def on(function: Callable[[Any], Any], *shape: int) -> Build:
    """`function` of one random input."""
    return lambda x: function(x(*shape))


def of(function: Callable[[Any], Any], *values: float, dtype: Any = np.float32) -> Build:
    """`function` of a row of values."""
    return lambda x: function(x.given(np.array([values], dtype)))


# Tails.
SMALL = (1e-20, -1e-9, 1e-5, -1e-3, 0, 0.03, 0.3, -0.5, 0.7, -0.9999)
LARGE = (-100, -80, -12, -3, 1.5, 4.5, 9, 30, 80, 100, 1e30, np.inf, -np.inf)
add("expm1", of(tf.math.expm1, *SMALL, *LARGE), relative=True)
add("log1p", of(tf.math.log1p, *SMALL, -1, 2, 1e30), relative=True)
add("erfc", of(tf.math.erfc, *SMALL, *LARGE), relative=True)
add("erf", of(tf.math.erf, *SMALL, *LARGE), "opencv onnx tflite", relative=True)
add("softplus", of(tf.nn.softplus, *SMALL, *LARGE), "opencv onnx tflite", relative=True)
add("xlog1py", of(lambda x: tf.math.xlog1py(x, x), *SMALL), "openvino tflite", relative=True)
add("gelu", on(tf.nn.gelu, 3, 4))
add("gelu as BERT has it", on(lambda x: x * (0.5 * (1 + tf.math.erf(x / 2**0.5))), 3, 4))

# Outputs and inputs.
add("output is an input", on(lambda x: (x, -x), 3, 4))
add("output is constant", lambda x: (-x(3, 4), x.weights(2, 2)), beyond="opencv")
add("inputs joined", lambda x: tf.concat([x(1, 4), x(1, 2), x.weights(1, 3)], 1) @ x.weights(9, 2))
add("output twice", on(lambda x: [tf.tanh(x)] * 2, 3, 4))
add("outputs are ports", on(lambda x: tf.split(x, 2, 1)[::-1], 3, 4))
add("output goes on", on(lambda x: (y := x @ tf.ones([4, 2]), tf.nn.relu(y)), 3, 4))
add("unused inputs", lambda x: [x(2, 2), -x(3, 4), x.given(np.ones((1, 2), np.int32))][1])

# Dtypes.
add(
    "half convolution",
    lambda x: tf.nn.conv2d(x(*IMAGE), x.weights(3, 3, 4, 2), 1, "SAME"),
    dtype="float16",
    beyond="opencv",
)
add("half clip", lambda x: tf.clip_by_value(x(3, 4), 0, 1), GENERAL, dtype="float16")
add(
    "bfloat16 product",
    lambda x: tf.nn.relu(x(3, 4) @ x.weights(4, 2)) * 0.5,
    GENERAL,
    "onnx",
    dtype="bfloat16",
)
add(
    "double convolution",
    lambda x: tf.nn.conv2d(x(*IMAGE), x.weights(1, 1, 4, 2), 1, "SAME"),
    dtype="float64",
    beyond="opencv onnx tflite",
)
add("bytes wrap", lambda x: x(3, 4) * x(3, 4) - x(3, 4), GENERAL, dtype="uint8")
for narrow, beyond in (("int8", ""), ("uint8", "tflite")):
    add(
        f"{narrow} product",
        lambda x: tf.matmul(x(2, 3, 4), x.weights(2, 4, 5), output_type=tf.int32),
        GENERAL,
        beyond,
        narrow,
    )
add(
    "int8 dense",
    lambda x: tf.matmul(x(3, 4), x.weights(4, 5), output_type=tf.int32),
    GENERAL,
    "tflite",
    "int8",
)
add("floor division", lambda x: divmod_(x(4, 8), x(4, 8)), GENERAL, dtype="int32")
add("large remainder", of(lambda x: x % 1000, 2**24 + 1, -123456789, dtype=np.int32), GENERAL)
add("large constant", lambda x: x(3) * 2**40, GENERAL, "openvino", "int64")
add("odd spectrum", on(lambda x: tf.abs(tf.signal.rfft(x)), 3, 6), GENERAL, "tflite")
add("spectrum", on(lambda x: tf.abs(tf.signal.rfft(x)), 3, 8), GENERAL)


def divmod_(a: Any, b: Any) -> Any:
    return a // b, a % b


# Forms of single ops.
add("select past a NaN", on(lambda x: tf.where(x > 0, tf.math.log(x), x), 3, 4), GENERAL)
add("select rows", lambda x: raw.Select(condition=x(3) > 0, x=x(3, 3), y=x(3, 3)), GENERAL)
add("one-hot of -1", of(lambda x: tf.one_hot(x, 3), 0, -1, 5, 2, dtype=np.int32), GENERAL)
add("scatter twice", on(lambda x: tf.scatter_nd([[2], [0], [2]], x, [4, 4]), 3, 4), GENERAL)
add("roll", on(lambda x: tf.roll(x, [1], [1]), 3, 4), GENERAL)
add("clip", on(lambda x: raw.ClipByValue(t=x, clip_value_min=0.0, clip_value_max=1.0), 3, 4))
add("local response", on(lambda x: tf.nn.lrn(x, 1, 2.0, 0.5, 0.5), *IMAGE))
add("batch statistics", lambda x: v1.nn.fused_batch_norm(x(*IMAGE), x.weights(4), x.weights(4))[0])
add(
    "fused resize",
    lambda x: raw.FusedResizeAndPadConv2D(
        input=x(1, 5, 6, 4),
        size=[7, 8],
        paddings=[[0, 0]] * 4,
        filter=x.weights(2, 2, 4, 3),
        mode="REFLECT",
        strides=[1] * 4,
        padding="SAME",
    ),
    "opencv",
)
add("argmax", lambda x: (tf.argmax(x(3, 4), -1), tf.argmin(x(2, 3, 4), 1)))
add("argmax of an image", on(lambda x: tf.argmax(x, 3), *IMAGE), beyond="opencv")
add("product of batches", lambda x: raw.BatchMatMul(x=x(2, 3, 4), y=x(2, 4, 5)) + x.weights(5))
add(
    "volume", on(lambda x: tf.nn.max_pool3d(x, 2, 1, "SAME"), 1, 3, 3, 3, 3), beyond="opencv tflite"
)
add("slice adds and drops", on(lambda x: x[:, None, 1], *IMAGE))
add(
    "pool across channels",
    on(lambda x: tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"), *IMAGE),
    beyond=" ".join(READERS),
)
add("pool with margins", on(lambda x: tf.nn.max_pool(x, 3, 1, MARGINS), *IMAGE), beyond="tflite")
add(
    "mirror channels",
    on(lambda x: tf.pad(x, MARGINS[:1] * 3 + [[1, 1]], "REFLECT"), *IMAGE),
    beyond="opencv",
)
add(
    "sparse deconvolution",
    lambda x: tf.nn.conv2d_transpose(x(*IMAGE), x.weights(1, 1, 3, 4), [2, 10, 12, 3], 2),
    beyond="onnx",
)
add("old bicubic", on(lambda x: v1.image.resize_bicubic(x, [7, 11]), *IMAGE), "onnx", "onnx")
add(
    "narrow range",
    on(lambda x: raw.FakeQuantWithMinMaxArgs(inputs=x, min=-1, max=1.5, narrow_range=True), 3, 4),
    GENERAL,
    "onnx tflite",
)


def draws_agree(x: Inputs) -> Any:
    row = x.given(np.zeros(9, np.float32), [None])
    first, second = (tf.random.uniform(tf.shape(row)) for _ in range(2))
    return row + tf.cast(tf.reduce_all(first == second), tf.float32)


add("two draws", draws_agree, GENERAL)


def channels_first(x: Inputs) -> Any:
    def layer(op: Callable[..., Any], image: Any, *more: Any) -> Any:
        if x.is_reference:
            return tf.transpose(op(tf.transpose(image, [0, 2, 3, 1]), *more), [0, 3, 1, 2])
        return op(image, *more, data_format="NCHW")

    image = tf.pad(x(2, 3, 6, 8) * x.weights(3, 1, 1), [[0, 0], [0, 0], [1, 0], [0, 2]])
    deep = layer(tf.nn.conv2d, image, x.weights(3, 3, 3, 4), 1, "SAME")
    deep = tf.concat([tf.nn.relu(layer(tf.nn.bias_add, deep, x.weights(4))), image], 1)
    deep = layer(tf.nn.max_pool2d, deep, 2, 2, "VALID")
    return deep * 2, deep[:, 1:], tf.reshape(deep, [2, -1]), tf.reduce_mean(deep, [2, 3])


add("channels first", channels_first, channels_first=True)


def add_flow(name: str, build: Build, old: str = "", new: str = "") -> None:
    """Adds it in TensorFlow 1's control flow and in functions, with who must refuse each."""

    def build_old(x: Inputs) -> Any:
        with v1_control_flow():
            return build(x)

    add(f"old {name}", build_old, GENERAL, old)
    add(name, build, GENERAL, new)


def repeat(step: Callable[[Any, Any], Any], start: Any) -> Any:
    return tf.while_loop(lambda i, _: i < 3, lambda i, s: (i + 1, step(i, s)), (0, start))[1]


def checked_step(_: Any, state: Any) -> Any:
    with tf.control_dependencies([tf.Assert(tf.reduce_all(state < 99), [state])]):
        half = tf.constant(0.5)
    return state * half


def scale_or_not(x: Inputs) -> Any:
    image = tf.nn.conv2d(x(*IMAGE), x.weights(3, 3, 4, 4), 1, "SAME")
    return -tf.cond(x.given(np.array(False)), lambda: image * 2, lambda: image)


def scan(x: Any, *, reverse: bool) -> Any:
    return tf.scan(lambda state, row: tf.tanh(state + row), x, tf.zeros([4]), reverse=reverse)


add_flow(
    "cond",
    on(lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: (x * 2, x), lambda: (-x, x * x)), 3, 4),
)
add_flow("scaling in a branch", scale_or_not)
add_flow("loop with a check", on(lambda x: repeat(checked_step, x), 3, 4))
add_flow("loop over rows", on(lambda x: repeat(lambda i, s: s + x[i], tf.zeros([4])), 3, 4))
add_flow("map", on(lambda x: tf.map_fn(tf.tanh, x), 2, 5, 4), old="tflite")
add_flow("scan", on(lambda x: scan(x, reverse=False), 3, 4), old="tflite")
add_flow("backward scan", on(lambda x: scan(x, reverse=True), 3, 4), "onnx tflite", "onnx")
