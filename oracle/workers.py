"""Runs jobs in forked workers, so that a crash or a hang costs one job and no more."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, wait
from typing import Any


class Worker:
    def __init__(self, work: Callable[[Any], Any]) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(work, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.job: Any = None
        self.deadline = 0.0

    def start(self, job: Any, timeout_seconds: int) -> None:
        self.job, self.deadline = job, time.monotonic() + timeout_seconds
        self.pipe.send(job)

    def stop(self) -> None:
        """Ends the worker, and any command that it has started."""
        if self.process.pid is not None and self.process.is_alive():
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.join()


def serve(work: Callable[[Any], Any], pipe: Connection) -> None:
    os.setpgid(0, 0)
    while True:
        pipe.send(work(pipe.recv()))


def run_jobs(
    work: Callable[[Any], Any],
    next_job: Callable[[], Any],
    lost: Callable[[str], Any],
    *,
    workers: int,
    timeout_seconds: int,
) -> Iterator[tuple[Any, Any]]:
    """Yields each job with its result: `work(job)`, or `lost(cause)` after a crash or a timeout.

    `next_job` is asked again after each result, even if it has returned None.
    """
    idle: list[Worker] = []
    busy: list[Worker] = []
    while True:
        while len(busy) < workers and (job := next_job()) is not None:
            busy.append(idle.pop() if idle else Worker(work))
            busy[-1].start(job, timeout_seconds)
        if not busy:
            break
        # The first busy worker started earliest, so its deadline is the nearest.
        ready = wait([each.pipe for each in busy], max(0, busy[0].deadline - time.monotonic()))
        worker = next((each for each in busy if each.pipe in ready), busy[0])
        busy.remove(worker)
        if not ready:
            worker.stop()
            yield worker.job, lost(f"no answer in {timeout_seconds} s")
            continue
        try:
            result = worker.pipe.recv()
            idle.append(worker)
        except EOFError:
            worker.process.join()
            result = lost(f"crashed with status {worker.process.exitcode}")
        yield worker.job, result
    for worker in idle:
        worker.stop()
