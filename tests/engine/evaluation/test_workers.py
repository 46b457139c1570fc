import multiprocessing
import os

import pytest

from spamctl.engine.errors import DataError, TemporaryError
from spamctl.engine.evaluation.workers import run_all


def test_jobs_run_side_by_side_and_results_keep_their_order():
    both = multiprocessing.get_context("fork").Barrier(2)

    def job(count_step, name):
        both.wait(60)
        count_step()
        return name

    reports = []
    results = run_all([lambda t: job(t, "a"), lambda t: job(t, "b")], 2, reports.append)
    assert (results, reports[-1]) == (["a", "b"], 2)


def test_an_error_in_one_job_stops_the_others():
    def endless(count_step):
        while True:
            count_step()

    def failing(count_step):
        raise DataError("no good")

    with pytest.raises(DataError, match="no good"):
        run_all([endless, failing], 2, lambda done: None)


def test_a_worker_that_dies_is_reported():
    with pytest.raises(TemporaryError, match="--jobs"):
        run_all([lambda count_step: os._exit(9), lambda count_step: None], 2, lambda done: None)
