"""Runs an exported file in its format's own runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from support import tf

# isort: split
import onnx
import onnxruntime
from tensorflow.compiler.tf2xla.python import xla

Arrays = dict[str, Any]

Model = Callable[[Arrays, Arrays], Arrays]
"""Takes the feeds and the dtypes of the outputs, by the file's names and in the report's order."""


def load_onnx(path: Path) -> Model:
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)
    return lambda feeds, dtypes: dict(zip(dtypes, session.run(list(dtypes), feeds), strict=True))


def load_tflite(path: Path) -> Model:
    interpreter = tf.lite.Interpreter(str(path), num_threads=1)
    runner = interpreter.get_signature_runner()

    def run(feeds: Arrays, _: Arrays) -> Arrays:
        try:
            return dict(runner(**feeds))
        except ValueError as error:
            if "Invalid tensor size" not in str(error):
                raise
        # The model has run, but the Python binding will not hand over an empty tensor.
        return {
            name: np.zeros(output["shape"], output["dtype"])
            if 0 in output["shape"]
            else interpreter.get_tensor(output["index"])
            for name, output in runner.get_output_details().items()
        }

    return run


def load_stablehlo(path: Path) -> Model:
    module = path.read_bytes()

    def run(feeds: Arrays, dtypes: Arrays) -> Arrays:
        def call(*arguments: Any) -> Any:
            return xla.call_module(
                arguments,
                version=9,
                module=module,
                Tout=list(dtypes.values()),
                Sout=[None] * len(dtypes),
                platforms=["CPU"],
            )

        compiled = tf.function(call, jit_compile=True, autograph=False)
        results = compiled(*map(tf.constant, feeds.values()))
        return {name: result.numpy() for name, result in zip(dtypes, results, strict=True)}

    return run


@dataclass(frozen=True)
class Format:
    suffix: str
    load: Callable[[Path], Model]
    unknown: tuple[str, ...]
    """Which sizes a graph leaves open. Each graph draws one of these."""
    is_static: bool = False
    """Whether a file serves only one size of each input."""


FORMATS = {
    "onnx": Format(".onnx", load_onnx, ("all", "all", "batch", "none")),
    "tflite": Format(".tflite", load_tflite, ("all", "batch", "batch", "none")),
    "stablehlo": Format(".mlir", load_stablehlo, ("all", "batch", "none"), is_static=True),
}
