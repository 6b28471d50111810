"""What the oracle scripts share: running graphfrost, running its graphs, and giving a verdict.

Take TensorFlow from here (`from support import tf`), so that it is set up before it loads. For the
same reason, import this module before ONNX Runtime and OpenVINO.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN's kernels round differently from TensorFlow's own.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import numpy as np
import tensorflow as tf

tf.get_logger().setLevel("ERROR")

# ONNX Runtime and OpenVINO would otherwise report their use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "fixtures"

Report = dict[str, Any]
"""What `freeze --json` prints."""

Check = tuple[str, Callable[[], object]]
"""A name, and a function that raises if the check fails."""


class CheckError(Exception):
    """graphfrost fell short; the message says how."""


@dataclass(frozen=True)
class Tool:
    """The graphfrost command."""

    path: Path

    def attempt(self, *words: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
        """Runs it, whatever its exit status."""
        command = [str(word) for word in (self.path, *words)]
        return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", check=False)

    def run(self, *words: object, cwd: Path | None = None) -> str:
        """Runs it, requires success and returns its standard output."""
        done = self.attempt(*words, cwd=cwd)
        if done.returncode != 0:
            raise CheckError(f"{words[0]} exited with {done.returncode}: {done.stderr.strip()}")
        return done.stdout

    def freeze(self, model: Path, output: Path, *flags: object) -> Report:
        report: Report = json.loads(self.run("freeze", model, "-o", output, "--json", *flags))
        return report


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with `--tool`, which gives a `Tool`, and `--only`, for `run_checks`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--tool",
        type=lambda path: Tool(Path(path).resolve()),
        default=Tool(ROOT / "target/release/graphfrost"),
        help="the command to check (default: target/release/graphfrost)",
    )
    parser.add_argument("--only", default="", help="skip the checks without this in their name")
    return parser


def read_graph(path: Path) -> tf.compat.v1.GraphDef:
    return tf.compat.v1.GraphDef.FromString(path.read_bytes())


def open_session(graph_def: tf.compat.v1.GraphDef) -> tf.compat.v1.Session:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return tf.compat.v1.Session(graph=graph)


@contextmanager
def v1_control_flow() -> Iterator[None]:
    """Within this, conds and loops are built of `Switch` and `Merge`, and not of functions."""
    tf.compat.v1.disable_control_flow_v2()
    try:
        yield
    finally:
        tf.compat.v1.enable_control_flow_v2()


class FrozenGraph:
    """A frozen graph, called by its report's keys. Promoted state is carried from call to call."""

    def __init__(self, path: Path, report: Report) -> None:
        self.report = report
        self.session = open_session(read_graph(path))
        self.session.run(report["init_ops"])
        self.state = self.session.run({each["input"]: each["initial"] for each in report["state"]})

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, np.ndarray]:
        feeds = {self.report["inputs"][key]: value for key, value in inputs.items()}
        next_state = {each["input"]: each["output"] for each in self.report["state"]}
        fetches = self.report["outputs"], next_state
        outputs, self.state = self.session.run(fetches, feeds | self.state)
        return dict(outputs)


def require_same_array(name: str, expected: Any, actual: Any, tolerance: float = 0) -> None:
    """Requires one dtype, shape and value. NaNs equal one another.

    Floats may differ by `tolerance`, relative or absolute. Without one, zeros must agree in sign.
    """
    expected, actual = np.asarray(expected), np.asarray(actual)
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        found, wanted = (f"{array.dtype}{list(array.shape)}" for array in (actual, expected))
        raise CheckError(f"{name} is {found}, not {wanted}")
    # The name catches bfloat16 and the other floats that NumPy does not know as such.
    if expected.dtype.kind == "c" or "float" in expected.dtype.name:
        wanted_parts, found_parts = _float_parts(expected), _float_parts(actual)
        same = np.isclose(found_parts, wanted_parts, tolerance, tolerance, equal_nan=True)
        if not tolerance:
            same &= (wanted_parts != 0) | (np.signbit(wanted_parts) == np.signbit(found_parts))
        same = same.all(axis=0)
    else:
        same = expected == actual
    if not np.all(same):
        at = tuple(int(index) for index in np.unravel_index(np.argmin(same), expected.shape))
        raise CheckError(f"{name}{list(at)} is {actual[at]!r}, not {expected[at]!r}")


def _float_parts(array: np.ndarray) -> np.ndarray:
    return np.array([array.real, array.imag] if array.dtype.kind == "c" else [array], np.float64)


def require_same_outputs(
    expected: Mapping[str, Any], actual: Mapping[str, Any], tolerance: float = 0
) -> None:
    """`require_same_array` for each of the outputs of one call."""
    if set(expected) != set(actual):
        raise CheckError(f"the outputs are {sorted(actual)}, not {sorted(expected)}")
    for key, value in expected.items():
        require_same_array(key, value, actual[key], tolerance)


def run_checks(checks: Iterable[Check], only: str = "") -> int:
    """Prints each failure and then `N passed, N failed`, and returns the script's exit status."""
    passed, failed = 0, 0
    for name, check in checks:
        if only not in name:
            continue
        try:
            check()
            passed += 1
        except Exception as error:
            failed += 1
            cause = error if isinstance(error, CheckError) else f"{type(error).__name__}: {error}"
            print(f"FAIL {name}: {cause}", flush=True)
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1
