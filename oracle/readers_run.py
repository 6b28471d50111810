"""Builds small graphs and runs them in each reader, for `readers.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from support import CheckError, open_session, read_graph, tf

# isort: split
import cv2
import onnxruntime
import openvino
import tf2onnx

Feeds = dict[str, np.ndarray]


@dataclass
class Inputs:
    """Makes the placeholders and the weights of a graph, and keeps what to feed."""

    dtype: Any = tf.float32
    is_reference: bool = False
    """Whether the graph is for TensorFlow, whose own kernels want channels last."""
    feeds: Feeds = field(default_factory=dict)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def draw(self, shape: Sequence[int], low: float | None, high: float | None) -> np.ndarray:
        """Narrow integers fill their range, so that overflow shows. No integer is zero."""
        dtype = self.dtype
        if dtype.is_bool:
            return self.rng.random(shape) < 0.5
        if dtype == tf.string:
            return np.asarray(self.rng.integers(1, 5, shape).astype(str).astype(object))
        if dtype.is_integer:
            most = dtype.max if dtype.size <= 2 else 20
            least = max(dtype.min, -most if low is None else int(low))
            values = self.rng.integers(least, most if high is None else int(high) + 1, shape)
            return np.where(values == 0, 1, values).astype(dtype.as_numpy_dtype)
        real, imaginary = self.rng.uniform(low or -2, high or 2, (2, *shape))
        return np.asarray(real + 1j * imaginary if dtype.is_complex else real, dtype.as_numpy_dtype)

    def __call__(self, *shape: int, low: float | None = None, high: float | None = None) -> Any:
        """A random input. Few readers take a complex one, so that is a real input's spectrum."""
        if self.dtype.is_complex and shape:
            signal = self.rng.uniform(-1, 1, (*shape[:-1], 2 * shape[-1] - 2 or 1))
            return tf.signal.rfft(self.given(signal.astype(self.dtype.real_dtype.as_numpy_dtype)))
        return self.given(self.draw(shape, low, high))

    def given(self, value: np.ndarray, shape: Sequence[int | None] | None = None) -> Any:
        """An input fed with `value`. No reader takes bfloat16 from NumPy, so that is cast."""
        if value.dtype == tf.bfloat16.as_numpy_dtype:
            return tf.cast(self.given(value.astype(np.float32)), tf.bfloat16)
        name = f"x{len(self.feeds)}"
        self.feeds[f"{name}:0"] = value
        return tf.compat.v1.placeholder(tf.as_dtype(value.dtype), shape or value.shape, name)

    def weights(self, *shape: int) -> Any:
        return tf.constant(self.draw(shape, None, None), self.dtype)


Build = Callable[[Inputs], Any]
"""Builds a graph, and returns its output or outputs."""


@dataclass(frozen=True)
class Sample:
    """A graph in a file, and what TensorFlow makes of it."""

    path: Path
    feeds: Feeds
    outputs: dict[str, np.ndarray]


def fetchable(y: Any) -> Any:
    if y.dtype.is_complex:
        return tf.abs(y)
    return tf.cast(y, tf.float32) if y.dtype == tf.bfloat16 else y


def write_graph(build: Build, inputs: Inputs, path: Path) -> list[str]:
    """Returns the names of the outputs."""
    with tf.Graph().as_default() as graph:
        results = tf.nest.flatten(build(inputs))
        names = [tf.identity(fetchable(y), f"y{index}").name for index, y in enumerate(results)]
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return names


def make_sample(build: Build, dtype: Any, path: Path) -> Sample:
    inputs = Inputs(dtype, is_reference=True)
    names = write_graph(build, inputs, path)
    outputs = run_tensorflow(path, inputs.feeds, names)
    write_graph(build, Inputs(dtype), path)
    return Sample(path, inputs.feeds, dict(zip(names, map(np.asarray, outputs), strict=True)))


def node_name(tensor: str) -> str:
    return tensor.split(":")[0]


def run_tensorflow(path: Path, feeds: Feeds, fetches: list[str]) -> list[Any]:
    with open_session(read_graph(path)) as session:
        return list(session.run(fetches, feeds))


def run_opencv(path: Path, feeds: Feeds, fetches: list[str]) -> list[Any]:
    """Asks for each output alone. OpenCV's images have their channels first."""
    results = []
    for fetch in fetches:
        net = cv2.dnn.readNetFromTensorflow(str(path))
        for name, x in feeds.items():
            blob = np.moveaxis(x, -1, 1) if x.ndim == 4 else x
            net.setInput(cv2.Mat(np.ascontiguousarray(blob), wrap_channels=False), node_name(name))
        y = net.forward(node_name(fetch))
        results.append(np.moveaxis(y, 1, -1) if y.ndim == 4 else y)
    return results


def run_openvino(path: Path, feeds: Feeds, fetches: list[str]) -> list[Any]:
    model = openvino.Core().compile_model(str(path), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    results = model({name: x.astype(str) if x.dtype == object else x for name, x in feeds.items()})
    return [results[fetch] for fetch in fetches]


def run_onnx(path: Path, feeds: Feeds, fetches: list[str]) -> list[Any]:
    model, _ = tf2onnx.convert.from_graph_def(
        read_graph(path), input_names=list(feeds), output_names=fetches, opset=17
    )
    return list(onnxruntime.InferenceSession(model.SerializeToString()).run(fetches, feeds))


def run_tflite(path: Path, feeds: Feeds, fetches: list[str]) -> list[Any]:
    shapes = {node_name(name): list(x.shape) for name, x in feeds.items()}
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
        str(path), list(shapes), [node_name(fetch) for fetch in fetches], shapes
    )
    interpreter = tf.lite.Interpreter(model_content=converter.convert())
    interpreter.allocate_tensors()
    for detail, x in zip(interpreter.get_input_details(), feeds.values(), strict=True):
        interpreter.set_tensor(detail["index"], x.astype("S") if x.dtype == object else x)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


READERS = {"opencv": run_opencv, "openvino": run_openvino, "onnx": run_onnx, "tflite": run_tflite}


def require_right(sample: Sample, results: list[Any], tolerance: float, relative: bool) -> None:
    """The tolerance is a share of each element if `relative`, and else of the largest."""
    for (name, expected), result in zip(sample.outputs.items(), results, strict=True):
        actual = np.asarray(result)
        if expected.ndim == 1 and actual.ndim == 2 and 1 in actual.shape:
            actual = actual.ravel()  # OpenCV has no vectors.
        if actual.shape != expected.shape:
            raise CheckError(f"{name} has shape {actual.shape}, not {expected.shape}")
        if expected.dtype.kind in "fc":
            largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            floor = 1e-30 if relative else tolerance * largest
            same = np.isclose(actual, expected, tolerance, floor, equal_nan=True)
        elif expected.dtype.kind in "OS":
            same = actual.astype("S") == expected.astype("S")
        else:
            same = actual == expected
        if not same.all():
            raise CheckError(f"{name} has {actual[~same][:3]}, not {expected[~same][:3]}")
