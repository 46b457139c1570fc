"""Run jobs on every core, in forked processes that inherit the corpus instead of being sent it."""

import mmap
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from ..errors import TemporaryError
from .filter_under_test import CountStep

T = TypeVar("T")

POLL = 0.1  # seconds between reports of progress

inherited: tuple[Sequence[Callable[[CountStep], Any]], memoryview]


class Cancelled(Exception):
    """Unwinds a job, so that it clears its scratch files away."""


def usual_workers(model_mb: int) -> int:
    """One for each core, while each has memory for a model and for its rebuilt successor."""
    memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    return max(1, min(len(os.sched_getaffinity(0)), memory_mb // (2 * model_mb)))


def run_all(
    jobs: Sequence[Callable[[CountStep], T]], workers: int, report: Callable[[int], None]
) -> list[T]:
    """Each job's result. `report` is told, now and then, how many steps they have counted."""
    if min(workers, len(jobs)) <= 1:
        done = 0

        def count_step() -> None:
            nonlocal done
            done += 1
            report(done)

        return [job(count_step) for job in jobs]

    # A count of ticks for each job, then a flag that tells them all to stop.
    shared = memoryview(mmap.mmap(-1, 8 * (len(jobs) + 1))).cast("q")
    fork = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(workers, len(jobs)), fork, adopt, (jobs, shared))
    try:
        futures = [pool.submit(run_job, number) for number in range(len(jobs))]
        pending = set(futures)
        while pending:
            finished, pending = wait(pending, POLL, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            report(sum(shared))
        return [future.result() for future in futures]
    except BrokenProcessPool:
        raise TemporaryError("a worker was killed, perhaps for memory: try fewer --jobs") from None
    finally:
        shared[-1] = True
        pool.shutdown(cancel_futures=True)


def adopt(jobs: Sequence[Callable[[CountStep], Any]], shared: memoryview) -> None:
    global inherited
    inherited = jobs, shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers it, through the flag
    threading.Thread(target=end_with_parent, args=(shared,), daemon=True).start()


def end_with_parent(shared: memoryview) -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        shared[-1] = True
        threading.Event().wait(1)  # for a running job to clear up
        os._exit(1)


def run_job(number: int) -> Any:
    jobs, shared = inherited

    def count_step() -> None:
        shared[number] += 1
        if shared[-1]:
            raise Cancelled

    return jobs[number](count_step)
