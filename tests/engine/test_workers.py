import multiprocessing
import os
import select
import signal
import tempfile
import time

import pytest

from spamctl.engine import workers
from spamctl.engine.errors import DataError, SpamctlError, TemporaryError

FORK = multiprocessing.get_context("fork")


def stream(count, read=None):
    for number in range(count):
        if read is not None:
            read.append(number)
        yield b"%d" % number, b"x" * (3 << 20 if number % 997 == 0 else number % 50)


def sizes(chunk):
    return [(int(source), len(raw), os.getpid()) for source, raw in chunk]


def test_results_keep_their_order_and_reading_keeps_only_a_little_ahead():
    read, results = [], []
    chunks = workers.chunks(stream(10_000, read))
    for some in workers.spread(sizes, list[tuple[int, int, int]], chunks, 3):
        results += some
        assert len(read) - len(results) <= (3 * workers.DEPTH + 1) * workers.CHUNK_MESSAGES
    assert [result[:2] for result in results] == [
        (int(note), len(raw)) for note, raw in stream(10_000)
    ]
    assert len({result[2] for result in results} - {os.getpid()}) == 3


def run_jobs(*jobs, show_steps=lambda done: None):
    return workers.run_jobs(jobs, 2, show_steps)


def in_a_stream(fault):
    return list(workers.spread(fault, int, workers.chunks(stream(9_000)), 2))


def in_a_job(fault):
    return run_jobs(lambda count_step: None, fault)


def raising(error):
    def fault(_):
        raise error

    return fault


@pytest.mark.parametrize("run", [in_a_stream, in_a_job])
def test_a_worker_that_dies_is_an_error_and_not_a_short_result(run):
    with pytest.raises(TemporaryError, match="died"):
        run(lambda _: os.kill(os.getpid(), signal.SIGKILL))


@pytest.mark.parametrize("run", [in_a_stream, in_a_job])
def test_an_error_in_a_worker_is_raised_in_the_parent(run, capfd):
    with pytest.raises(DataError, match=r"^no good$"):
        run(raising(DataError("no good")))
    with pytest.raises(SpamctlError, match=r"^internal error: KeyError in spamctl.*line \d+$"):
        run(raising(KeyError("private words")))
    assert capfd.readouterr().err == ""


def test_short_jobs_pass_a_long_one_and_results_keep_their_order():
    others_done = FORK.Event()

    def long(count_step):
        count_step()
        return others_done.wait(60)

    def short(count_step):
        count_step()
        return "short"

    shown = []
    results = run_jobs(long, *[short] * 5, lambda _: others_done.set(), show_steps=shown.append)
    assert (results, shown[-1]) == ([True, *["short"] * 5, None], 6)


def test_a_lone_job_runs_in_this_process_and_shows_each_step():
    def job(count_step):
        count_step()
        count_step()
        return os.getpid()

    shown = []
    assert (run_jobs(job, show_steps=shown.append), shown) == ([os.getpid()], [1, 2])


def endless(folder, started):
    def job(_):
        with tempfile.TemporaryDirectory(dir=folder):
            started.wait(60)
            time.sleep(600)

    return job


def test_an_error_stops_the_other_jobs_which_clear_their_scratch_files(tmp_path):
    started = FORK.Barrier(2)

    def failing(_):
        started.wait(60)
        raise DataError("no good")

    with pytest.raises(DataError, match="no good"):
        run_jobs(endless(tmp_path, started), failing)
    assert list(tmp_path.iterdir()) == []


def test_workers_clear_up_and_end_when_their_parent_is_killed(tmp_path):
    started = FORK.Barrier(3)
    ended, held_open = os.pipe()
    parent = FORK.Process(target=run_jobs, args=[endless(tmp_path, started)] * 2)
    parent.start()
    os.close(held_open)
    started.wait(60)
    assert len(list(tmp_path.iterdir())) == 2
    parent.kill()
    parent.join()
    assert select.select([ended], [], [], 60)[0]
    os.close(ended)
    assert list(tmp_path.iterdir()) == []
