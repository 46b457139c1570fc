"""What each protocol and regime shows a filter, as seen by one that only takes notes."""

from itertools import pairwise

import pytest

from spamctl.engine.errors import DataError, UsageError
from spamctl.engine.evaluation import trial
from spamctl.engine.evaluation.feedback import parse_regime
from spamctl.engine.evaluation.filter_under_test import FilterUnderTest
from spamctl.engine.evaluation.methods import choose_methods, parse_setting
from spamctl.engine.evaluation.study import StudyRequest, run_study
from spamctl.engine.settings import Learning, Scoring

COUNT = 1200


def is_spam(index):
    return index % 3 == 0


def flags(index):
    return index % 2 == 0


class Witness(FilterUnderTest):
    def __init__(self):
        self.bulk, self.scored, self.taught, self.lag = [], [], {}, set()

    def score(self, index):
        self.scored.append(index)
        return 10.0 * flags(index), True

    def teach(self, index, spam):
        assert index in self.scored[-200:]
        self.taught[index] = spam
        self.lag.add(self.scored[-1] - index)

    def teach_all(self, lessons, count_step):
        self.bulk.append([index for index, _ in lessons])

    def size(self):
        return 0


@pytest.fixture
def watch(monkeypatch, corpus_of):
    def watch(*protocols, regime=None, paper=False, sweep=None, label=is_spam, seed=0, **columns):
        witnesses = []
        monkeypatch.setattr(
            trial, "new_filter", lambda *_: witnesses.append(Witness()) or witnesses[-1]
        )
        settings = [parse_setting(sweep, swept=True)] if sweep else []
        methods = choose_methods(["lr-batch"], settings, paper, Learning(), Scoring())
        regimes = (parse_regime(regime),) if regime else ()
        corpus = corpus_of(((b"", label(n)) for n in range(COUNT)), **columns)
        request = StudyRequest(tuple(methods), protocols, regimes=regimes, seed=seed, jobs=1)
        watch.study, watch.scores = run_study(corpus, request)
        return witnesses

    return watch


def test_online_scores_each_message_before_its_lesson_and_serves_the_split_too(watch):
    (seen,) = watch("online", "split-online")
    assert seen.scored == list(seen.taught) == list(range(COUNT))
    assert (seen.lag, seen.bulk) == ({0}, [])
    assert watch.scores[1].indices.tolist() == list(range(1080, COUNT))


def test_the_batch_split_teaches_nine_tenths_and_then_nothing(watch):
    (seen,) = watch("split-batch")
    assert (seen.bulk, seen.taught) == ([list(range(1080))], {})
    assert seen.scored == list(range(1080, COUNT))


@pytest.mark.parametrize("paper", [False, True])
def test_folds_are_stratified_and_never_taught_their_own_mail(watch, paper):
    folds = watch("kfold", "holdout", paper=paper)
    assert sorted(index for seen in folds for index in seen.scored) == list(range(COUNT))
    for seen in folds:
        assert sorted(seen.bulk[0] + seen.scored) == list(range(COUNT))
        assert (sum(map(is_spam, seen.scored)), seen.taught) == (40, {})
        assert (seen.bulk[0] == sorted(seen.bulk[0])) != paper


def test_the_seed_decides_the_folds(watch):
    first, again, other = (watch("holdout", seed=seed)[0].scored for seed in (1, 1, 2))
    assert first == again != other


def test_a_corpus_keeps_its_own_folds(watch):
    folds = watch("kfold", fold=lambda index: index // 120)
    assert [seen.scored for seen in folds] == [list(range(n, n + 120)) for n in range(0, 1200, 120)]


def test_the_grid_crosses_training_and_testing_orders_on_one_fold(watch):
    held = watch("holdout")[0].scored
    trials = watch("grid")
    orders = {(s.bulk[0] == sorted(s.bulk[0]), list(s.taught) == held) for s in trials}
    assert len(trials) == len(orders) == 4
    assert [scores.indices.tolist() for scores in watch.scores] == [held] * 6


def test_a_split_without_a_class_is_refused_if_asked_for_and_noted_if_not(watch):
    def early_spam(index):
        return index < 500 and is_spam(index)

    with pytest.raises(DataError, match=r"test set of split-batch .* has no spam: .*kfold"):
        watch("split-batch", label=early_spam)
    watch(label=early_spam)
    assert [result.protocol for result in watch.study.results] == ["online", "kfold"]
    assert len(watch.study.notes) == 2


@pytest.mark.parametrize(
    ("regime", "is_taught"),
    [
        ("errors", lambda index: flags(index) != is_spam(index)),
        ("spam-reports", lambda index: is_spam(index) and not flags(index)),
        ("spam-only", is_spam),
        ("none", lambda index: False),
    ],
)
def test_sparse_regimes_start_from_the_latest_100_of_each_class(watch, regime, is_taught):
    (seen,) = watch(regime=regime)
    (start,) = seen.bulk
    assert (len(start), sum(map(is_spam, start)), max(start)) == (200, 100, 297)
    assert seen.scored == list(range(298, COUNT))
    assert list(seen.taught) == list(filter(is_taught, seen.scored))


def test_late_lessons_come_exactly_that_late(watch):
    (seen,) = watch(regime="delay=50")
    assert (seen.lag, list(seen.taught)) == ({50}, list(range(COUNT - 50)))
    assert watch(regime="errors,delay=7")[0].lag == {7}


def test_partial_feedback_teaches_about_that_share(watch):
    assert len(watch(regime="partial=0.25")[0].taught) == pytest.approx(300, abs=50)


def test_an_index_can_withhold_feedback(watch):
    assert list(watch("online", feedback=lambda index: index < 9)[0].taught) == list(range(9))


def test_wrong_labels_are_taught_but_true_ones_are_measured(watch):
    (seen,) = watch(regime="noise=0.1")
    wrong = sum(spam != is_spam(index) for index, spam in seen.taught.items())
    assert wrong == pytest.approx(120, abs=35)
    assert watch.scores[0].labels.tolist() == list(map(is_spam, range(COUNT)))


def test_ham_first_and_interleaved_differ_only_in_order(watch):
    (apart,), (mixed,) = watch(regime="ham-first"), watch(regime="interleaved")
    assert [set(map(is_spam, command)) for command in apart.bulk] == [{False}, {True}]
    assert [sorted(apart.bulk[0] + apart.bulk[1])] == mixed.bulk == [list(range(600))]
    assert apart.scored == mixed.scored == list(range(600, COUNT))
    assert apart.taught == mixed.taught == {}


@pytest.mark.parametrize(("ratio", "rare"), [("20:1", True), ("1:20", False)])
def test_imbalance_holds_from_the_start_on(watch, ratio, rare):
    (seen,) = watch(regime=f"imbalance={ratio},start=5")
    for lessons in (seen.bulk[0], list(seen.taught)):
        few = sum(is_spam(index) == rare for index in lessons)
        assert (len(lessons) - few) / few == pytest.approx(20, rel=0.1)
    assert all(b == a + 1 for a, b in pairwise(seen.scored))


@pytest.mark.parametrize(
    "regime", ["eggs", "delay", "delay=-1", "partial=2", "errors,full", "imbalance=0:1", "start=x"]
)
def test_a_bad_regime_is_refused(regime):
    with pytest.raises(UsageError, match="--feedback"):
        parse_regime(regime)


def test_a_sweep_of_lambda_runs_again_only_where_verdicts_steer_lessons(watch):
    assert len(watch("online", sweep="lambda=1,9,999")) == 1
    assert [result.measures.false_positives for result in watch.study.results] == [400, 400, 0]
    assert len(watch(regime="errors", sweep="lambda=1,9,999")) == 3
