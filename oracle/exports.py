"""Exports random graphs, and runs each in its format's runtime beside TensorFlow at two sizes.

The edges of exports_edges.py run first. `--only` selects edges by name, and gives each graph a step
with the text in its name. `--first SEED --count 1`, with the same `--to` and `--only`, repeats one.
"""

import argparse
import json
import shutil
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

# Importing these fills `STEPS`.
import exports_steps_arithmetic  # noqa: F401
import exports_steps_arrays  # noqa: F401
import exports_steps_control  # noqa: F401
import exports_steps_images  # noqa: F401
import exports_steps_patterns  # noqa: F401
from exports_draw import STEPS, Case, Step, draw_case
from exports_edges import EDGES, NEEDS_KNOWN_SIZES, edge_case
from exports_runtimes import FORMATS
from support import CheckError, Report, Tool, argument_parser, require_same_array
from workers import run_jobs

MOST_REFUSED = 1 / 5


@dataclass(frozen=True)
class Job:
    """The random graph of `seed`, or else the edge case named `edge`."""

    seed: int | None = None
    edge: str = ""
    is_static: bool = False

    def __str__(self) -> str:
        if self.seed is not None:
            return f"graph {self.seed}"
        return f"{self.edge}, {'known' if self.is_static else 'unknown'} sizes"


@dataclass(frozen=True)
class Outcome:
    verdict: Literal["passed", "failed", "refused"]
    message: str = ""


class RefusedError(Exception):
    """graphfrost wrote no file, and said why."""


def export(tool: Tool, model: Path, out: Path, *flags: str) -> Report:
    done = tool.attempt("export", model, "-o", out, "--json", *flags)
    if done.returncode == 2 and not out.exists():
        raise RefusedError(done.stderr.replace(f"{model}: ", ""))
    if done.returncode != 0:
        raise CheckError(f"export exited with {done.returncode}: {done.stderr.strip()}")
    report: Report = json.loads(done.stdout)
    return report


def reasons(message: str) -> set[str]:
    """A refusal's lines for each op, or else its first line, without the names of nodes."""
    lines = message[max(0, message.find("error:")) :].splitlines()
    ops = [line for line in lines if ', at "' in line]
    return {line.split(', at "')[0].strip() for line in ops or lines[:1]}


def by_node(names: dict[str, str]) -> dict[str, str]:
    return {key.removesuffix(":0"): name for key, name in names.items()}


def tolerance_for(case: Case, dtype: np.dtype) -> float:
    if dtype == np.float16:
        return 2e-2
    # Rounding errors add up over the steps of a random graph. An edge has no steps.
    return 1e-3 if case.steps else 1e-4


def check(tool: Tool, to: str, case: Case, folder: Path, is_static: bool) -> None:
    """A static case is exported once for each set of feeds, with their shapes."""
    target, graph = FORMATS[to], folder / "graph.pb"
    graph.write_bytes(case.graph_def.SerializeToString())
    for run, (feeds, expected) in enumerate(zip(case.feeds, case.expected, strict=True)):
        np.savez(folder / f"feeds{run}.npz", **feeds)
        if run == 0 or is_static:
            flags = ["--outputs", ",".join(expected)]
            if is_static:
                for name, array in feeds.items():
                    flags += ["--input-shape", f"{name}={','.join(map(str, array.shape))}"]
            out = folder / f"model{run}{target.suffix}"
            (folder / f"flags{run}.txt").write_text(" ".join(flags) + "\n")
            report = export(tool, graph, out, *flags)
            model = target.load(out)
        inputs, outputs = by_node(report["inputs"]), by_node(report["outputs"])
        actual = model(
            {name: feeds[key] for key, name in inputs.items()},
            {name: expected[key].dtype for key, name in outputs.items()},
        )
        for key, array in expected.items():
            tolerance = tolerance_for(case, array.dtype)
            source = f" ({case.step_of[key]}, feeds {run})" if case.steps else ""
            require_same_array(f"{key}{source}", array, actual[outputs[key]], tolerance)


def steps_for(to: str, only: str = "") -> list[Step]:
    """The steps with `only` in their name, less those whose sizes the format cannot state."""
    named = [step for step in STEPS if only in step.name]
    return [step for step in named if not (step.sized_by_values and FORMATS[to].is_static)]


def work(args: argparse.Namespace, scratch: Path, job: Job) -> Outcome:
    folder = scratch / str(job)
    try:
        if job.seed is None:
            case = edge_case(job.edge)
        else:
            steps, wanted = steps_for(args.to), steps_for(args.to, args.only)
            case = draw_case(job.seed, steps, wanted, FORMATS[args.to].unknown)
            # The names go in a file, so that they can be reported even if this worker crashes.
            (folder / "steps.txt").write_text(", ".join(case.steps))
        check(args.tool, args.to, case, folder, job.is_static)
    except RefusedError as error:
        return Outcome("refused", str(error))
    except CheckError as error:
        return Outcome("failed", str(error))
    except Exception as error:
        return Outcome("failed", f"{type(error).__name__}: {str(error)[:600]}")
    return Outcome("passed")


class Run:
    """Hands out jobs until enough graphs have been exported, and counts what came of them."""

    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.scratch, self.keep = scratch, args.keep
        self.is_static = FORMATS[args.to].is_static
        self.count = args.count if steps_for(args.to, args.only) else 0
        self.first, self.drawn = args.first or 0, 0
        self.edges = [
            Job(edge=name, is_static=is_static)
            for name in EDGES
            for is_static in ([True] if self.is_static else [False, True])
            if args.only in name and args.first is None
            if is_static or name not in NEEDS_KNOWN_SIZES.get(args.to, ())
        ]
        self.graphs: Counter[str] = Counter()
        self.verdicts: Counter[str] = Counter()
        self.refusals: dict[str, list[Job]] = {}

    def next_job(self) -> Job | None:
        refused = self.graphs["refused"]
        if self.edges:
            job = self.edges.pop(0)
        elif self.drawn - refused < self.count and refused < self.count:
            job = Job(self.first + self.drawn, is_static=self.is_static)
            self.drawn += 1
        else:
            return None
        (self.scratch / str(job)).mkdir()
        return job

    def record(self, job: Job, outcome: Outcome) -> None:
        folder = self.scratch / str(job)
        self.verdicts[outcome.verdict] += 1
        if job.seed is not None:
            self.graphs[outcome.verdict] += 1
        if outcome.verdict == "refused":
            for reason in reasons(outcome.message):
                self.refusals.setdefault(reason, []).append(job)
        if outcome.verdict == "failed":
            steps = folder / "steps.txt"
            names = f" [{steps.read_text()}]" if steps.exists() else ""
            print(f"FAIL {job}{names}: {outcome.message}", flush=True)
        if self.keep and outcome.verdict != "passed":
            shutil.copytree(folder, self.keep / str(job).replace(" ", "-"), dirs_exist_ok=True)
        shutil.rmtree(folder)

    def finish(self) -> int:
        """Prints the last lines, and returns the script's exit status."""
        for reason, jobs in sorted(self.refusals.items(), key=lambda item: -len(item[1])):
            print(f"refused {len(jobs)} times, as in {jobs[0]}: {reason}")
        refused = self.graphs["refused"]
        too_many = refused > MOST_REFUSED * self.drawn
        remark = ", which is too many" if too_many else ""
        print(f"{refused} of {self.drawn} graphs refused{remark}")
        passed, failed = self.verdicts["passed"], self.verdicts["failed"]
        print(f"{passed} passed, {failed} failed")
        return 0 if passed and not failed and not too_many else 1


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--to", choices=FORMATS, default="onnx")
    parser.add_argument("--count", type=int, default=2000, help="how many graphs to export")
    parser.add_argument("--first", type=int, metavar="SEED", help="start here, and skip the edges")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="save what fails or is refused")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(args, Path(scratch))
        outcomes = run_jobs(
            partial(work, args, Path(scratch)),
            run.next_job,
            lost=partial(Outcome, "failed"),
            workers=2,
            timeout_seconds=120,
        )
        for job, outcome in outcomes:
            run.record(job, outcome)
    return run.finish()


if __name__ == "__main__":
    sys.exit(main())
