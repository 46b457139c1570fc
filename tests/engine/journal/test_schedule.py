import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamctl.engine.journal import schedule
from spamctl.engine.journal.records import Entry, Tally


def entries(labels, corrected=()):
    return [Entry(seq, spam, corrected=seq in corrected) for seq, spam in enumerate(labels)]


def one_by_one(labels, keep=50_000):
    """The size of each rebuild that falls due, and the tally at the end."""
    tally, sizes = Tally(), []
    for spam in labels:
        tally = schedule.taught(tally, spam, relabel=False)
        if schedule.is_due(tally, 1, keep):
            tally = schedule.rebuilt(tally, min(tally.ham, keep), min(tally.spam, keep))
            sizes.append(tally.total)
    return sizes, tally


@given(st.lists(st.booleans(), max_size=200))
def test_interleaving_spreads_each_class_evenly_and_keeps_its_order(labels):
    given_order = entries(labels)
    mixed = schedule.interleave(given_order)
    for spam in (False, True):
        assert [e for e in mixed if e.spam == spam] == [e for e in given_order if e.spam == spam]
    for count in range(1, len(mixed)):
        assert abs(sum(e.spam for e in mixed[:count]) - count * sum(labels) / len(labels)) <= 1


def test_pruning_takes_the_oldest_and_spares_corrections():
    pruned = schedule.surplus(entries([False] * 8 + [True] * 3, corrected={0, 2}), keep=4)
    assert [entry.seq for entry in pruned] == [1, 3, 4, 5]


def test_corrections_cannot_crowd_out_all_recent_mail():
    pruned = schedule.surplus(entries([True] * 12, corrected=range(8)), keep=4)
    assert set(range(12)) - {entry.seq for entry in pruned} == {6, 7, 10, 11}


@pytest.mark.parametrize(("ham", "spam"), [(200, 20), (4_000, 300), (4_000, 2_000), (300, 9_000)])
def test_all_ham_then_all_spam_ends_mostly_interleaved(ham, spam):
    _, tally = one_by_one([False] * ham + [True] * spam)
    assert tally.fresh <= min(0.75 * spam, (ham + spam) / schedule.RUN_SHARE)


@pytest.mark.parametrize(
    "labels",
    [
        [False] * 30_000 + [True] * 30_000,
        [False, True] * 100 + [True] * 60_000,
        ([False] * 500 + [True] * 500) * 60,
    ],
)
def test_rebuilding_costs_a_constant_factor_of_the_lessons(labels):
    assert sum(one_by_one(labels)[0]) <= schedule.WORK * len(labels)
    assert sum(one_by_one(labels, keep=5_000)[0]) <= 10 * len(labels)


def test_bursts_in_ordinary_mail_call_for_next_to_no_rebuilding():
    rng = random.Random(1)
    labels = []
    while len(labels) < 40_000:
        labels += [True] * int(rng.expovariate(1 / 30)) + [False] * int(rng.expovariate(1 / 10))
    assert sum(one_by_one(labels)[0]) < len(labels) / 20


def test_one_class_alone_is_never_worth_a_rebuild():
    assert one_by_one([False] * 5_000)[0] == []


def test_relabels_are_undone_at_once_in_a_small_journal_and_in_groups_in_a_large_one():
    assert schedule.is_due(schedule.taught(Tally(500, 500), True, relabel=True), 1, 50_000)
    tally, count = Tally(50_000, 50_000), 0
    while not schedule.is_due(tally, 1, 50_000):
        tally, count = schedule.taught(tally, count % 2 == 0, relabel=True), count + 1
    assert count == 100_000 // schedule.RELABEL_WORK
