"""Holds `--target` to the readers themselves, on small graphs.

A graph that is written must load in its reader, have each output under its name, and give
TensorFlow's numbers. A graph that is refused must be one that its case says is beyond the reader.

`--tables` instead runs every op of `readers_ops.py` in every dtype, with no graphfrost, and writes
the pairs that fail to passes/src/readers/dtypes/. `git diff` then shows what a release changed.
"""

import json
import os
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from readers_cases import CASES, Case
from readers_images import random_case
from readers_ops import OPS
from readers_run import READERS, Sample, make_sample, require_right
from support import ROOT, CheckError, Tool, argument_parser, run_checks, tf
from workers import run_jobs

TABLES = ROOT / "passes/src/readers"
DTYPES = """float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool
    complex64 complex128 string"""
TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2}
TOLERANCE = 1e-4


def failures(checks: Sequence[Callable[[], object]]) -> Iterator[str]:
    """Why each check fails, or "" if it passes. They run in a worker, since a reader may abort."""

    def work(index: int) -> str:
        # The readers log from native code, which `sys.stdout` does not reach.
        with Path(os.devnull).open("wb") as null:
            for stream in (1, 2):
                os.dup2(null.fileno(), stream)
        try:
            checks[index]()
        except Exception as error:
            return " ".join(f"{type(error).__name__}: {error}".split())[:300]
        return ""

    indices = iter(range(len(checks)))
    # The checks share one folder, so they must take turns.
    results = run_jobs(work, lambda: next(indices, None), lost=str, workers=1, timeout_seconds=60)
    return (failure for _, failure in results)


def op_sample(op: str, dtype: str, folder: Path) -> Sample | None:
    """None if TensorFlow itself does not run the op on the dtype."""
    try:
        return make_sample(OPS[op], tf.as_dtype(dtype), folder / "model.pb")
    except (TypeError, ValueError, tf.errors.OpError):
        return None


def check_untouched(reader: str, op: str, dtype: str, folder: Path) -> None:
    if sample := op_sample(op, dtype, folder):
        results = READERS[reader](sample.path, sample.feeds, list(sample.outputs))
        require_right(sample, results, TOLERANCES.get(dtype, TOLERANCE), relative=False)


def write_table(reader: str, folder: Path) -> None:
    listed = (TABLES / f"ops/{reader}.txt").read_text().split()
    pairs = [(op, dtype) for dtype in DTYPES.split() for op in sorted(OPS) if op in listed]
    checks = [partial(check_untouched, reader, op, dtype, folder) for op, dtype in pairs]
    failing: dict[str, list[str]] = {}
    for (op, dtype), failure in zip(pairs, failures(checks), strict=True):
        if failure:
            failing.setdefault(dtype, []).append(op)
    rows = (f"{dtype}: {' '.join(ops)}" for dtype, ops in failing.items())
    lines = (textwrap.fill(row, 100, subsequent_indent="  ") + "\n" for row in rows)
    (TABLES / f"dtypes/{reader}.txt").write_text("".join(lines))


def check(tool: Tool, reader: str, case: Case, folder: Path) -> None:
    sample = make_sample(case.build, tf.as_dtype(case.dtype), folder / "model.pb")
    frozen = folder / "frozen.pb"
    ends = "--inputs", ",".join(sample.feeds), "--outputs", ",".join(sample.outputs)
    done = tool.attempt("freeze", sample.path, *ends, "--target", reader, "-o", frozen, "--json")
    if reader in case.beyond:
        if done.returncode != 2 or f"--target {reader}" not in done.stdout + done.stderr:
            raise CheckError("the graph is not refused")
        return
    if done.returncode != 0:
        raise CheckError(done.stderr)
    report = json.loads(done.stdout)
    results = case.run(reader, frozen, sample.feeds, list(report["outputs"].values()))
    require_right(sample, results, TOLERANCES.get(case.dtype, TOLERANCE), case.relative)


def cases(networks: int) -> Iterator[tuple[str, str, Case]]:
    for name, case in CASES.items():
        for reader in case.readers.split():
            yield f"{reader} {name}", reader, case
    for seed in range(networks):
        yield f"opencv network {seed}", "opencv", random_case(seed)


def raise_failure(failure: str) -> None:
    if failure:
        raise CheckError(failure)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--tables", action="store_true", help="write the tables of dtypes")
    parser.add_argument("--networks", type=int, default=200, help="random ones, for OpenCV")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if args.tables:
            for reader in ("openvino", "onnx", "tflite"):
                write_table(reader, folder)
            return 0
        checks = {
            name: partial(check, args.tool, reader, case, folder)
            for name, reader, case in cases(args.networks)
            if args.only in name
        }
        return run_checks(
            (name, partial(raise_failure, failure))
            for name, failure in zip(checks, failures(list(checks.values())), strict=True)
        )


if __name__ == "__main__":
    sys.exit(main())
