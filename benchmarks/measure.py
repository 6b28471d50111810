"""What the benchmarks share: the wall time and peak memory of a whole process."""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MIB = 1 << 20

# A child's peak memory starts at its parent's, so a bare interpreter starts the command. That
# leaves a floor of about 8 MiB, however much the benchmark itself has loaded.
LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, peak)
"""


@dataclass(frozen=True)
class Cost:
    """Wall time, and peak resident memory."""

    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.mib:.0f} MiB"


def once(*words: object, status: int = 0) -> Cost:
    """Runs a command, which must exit with `status`. Its standard output is dropped."""
    command = [str(word) for word in words]
    launch = [sys.executable, "-I", "-S", "-c", LAUNCHER, *command]
    done = subprocess.run(launch, capture_output=True, text=True, errors="replace", check=False)
    fields = done.stdout.split()
    if done.returncode or int(fields[0]) != status:
        sys.exit(f"failed: {' '.join(command)}\n{done.stderr}")
    return Cost(float(fields[1]), int(fields[2]) / MIB)


def median(
    *words: object, runs: int, status: int = 0, before: Callable[[], object] = lambda: None
) -> Cost:
    """The median time and highest peak of `runs` runs, after one that warms the page cache."""
    costs = []
    for _ in range(runs + 1):
        before()
        costs.append(once(*words, status=status))
    return summary(costs[1:])


def in_turn(
    first: Sequence[object], second: Sequence[object], runs: int, second_status: int = 0
) -> tuple[Cost, Cost, float]:
    """The costs of two commands, and the median ratio of the second's time to the first's.

    They take turns, so that a slow spell of the machine falls on both. The first turn only warms.
    """
    turns = [(once(*first), once(*second, status=second_status)) for _ in range(runs + 1)][1:]
    ratio = statistics.median(after.seconds / before.seconds for before, after in turns)
    firsts, seconds = zip(*turns, strict=True)
    return summary(firsts), summary(seconds), ratio


def summary(costs: Sequence[Cost]) -> Cost:
    """The median time and the highest peak."""
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.mib for cost in costs))


def arguments(description: str | None) -> argparse.ArgumentParser:
    """A parser with the flags that every benchmark takes."""
    parser = argparse.ArgumentParser(description=description)
    release = ROOT / "target" / "release" / "graphfrost"
    parser.add_argument("--tool", type=Path, default=release, help="the graphfrost command")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each command")
    return parser


def verdict(line: str, met: bool) -> bool:
    """Prints a result, marked by whether it met its target, and returns that."""
    print(f"{'ok  ' if met else 'FAIL'} {line}", flush=True)
    return met
