"""Threads that do the scoring, so that a connection can stop waiting at its deadline.

Models must never run in libmilter's threads. pymilter moves a connection's thread state between
them, so a kernel that calls PyGILState_Ensure there finds a freed one, and crashes the daemon.
"""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class DeadlineError(Exception):
    """The work was not done in time."""


class ScoringJob(Generic[T]):
    """A future with one waiter, at a tenth of the cost of `concurrent.futures.Future`."""

    __slots__ = ("done", "error", "result", "work")
    result: T

    def __init__(self, work: Callable[[], T]) -> None:
        self.work: Callable[[], T] | None = work
        self.error: Exception | None = None
        self.done = threading.Lock()
        self.done.acquire()

    def run(self) -> None:
        try:
            if work := self.work:
                self.result = work()
        except Exception as error:
            self.error = error
        self.done.release()


class Scorers:
    def __init__(self, count: int) -> None:
        self._jobs: SimpleQueue[ScoringJob[Any]] = SimpleQueue()
        for _ in range(count):
            threading.Thread(target=self._serve, name="scorer", daemon=True).start()

    def run(self, work: Callable[[], T], seconds: float) -> T:
        job = ScoringJob(work)
        self._jobs.put(job)
        if not job.done.acquire(timeout=seconds):
            job.work = None  # if it is still queued, let its message go
            raise DeadlineError
        if job.error:
            raise job.error
        return job.result

    def _serve(self) -> None:
        while True:
            self._jobs.get().run()
