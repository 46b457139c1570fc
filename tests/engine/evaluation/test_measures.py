import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from spamctl.engine.evaluation import measures

TIED = st.lists(st.tuples(st.integers(-4, 4), st.booleans()), max_size=40).map(
    lambda rows: tuple(map(np.array, zip((0.0, True), (1.0, False), *rows, strict=True)))
)


def noisy(count, gap, seed=0, places=1):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3 == 0
    return (random.normal(size=count) + gap * labels).round(places), labels


@given(TIED, st.sampled_from([0, 0.001, 0.25, 0.5]))
def test_the_roc_measures_agree_with_scikit_learn_ties_included(rows, hm):
    scores, labels = rows
    curve = measures.roc(scores, labels)
    fpr, tpr, _ = roc_curve(labels, scores, drop_intermediate=False)
    assert curve.area_above == pytest.approx(1 - roc_auc_score(labels, scores))
    assert curve.hm == pytest.approx(fpr)
    assert curve.sm == pytest.approx(1 - tpr)
    assert curve.sm_at(hm) == pytest.approx(1 - tpr[fpr <= hm].max())


@given(TIED)
def test_merging_ranks_keeps_the_area(rows):
    scores, labels = rows
    merged = measures.levels(scores, labels)
    assert roc_auc_score(labels, merged) == pytest.approx(roc_auc_score(labels, scores))


def test_lam_is_the_logistic_average_and_finite_without_errors():
    assert measures.lam(1, 101, 50, 100) == pytest.approx(1 / 11)
    assert measures.lam(0, 100, 1, 200) == pytest.approx(0.005)
    assert measures.lam(0, 100, 0, 100) == 0


def test_the_bootstrap_matches_plain_resampling():
    scores, labels = noisy(600, 2)
    random = np.random.default_rng(1)
    sides = np.flatnonzero(labels), np.flatnonzero(~labels)
    draws = (np.concatenate([random.choice(s, len(s)) for s in sides]) for _ in range(1000))
    plain = np.array([measures.roc(scores[draw], labels[draw]).area_above for draw in draws])
    fast = measures.resampled_areas([scores], labels, 0)[0]
    assert measures.limits(fast) == pytest.approx(measures.limits(plain), rel=0.05)
    assert fast.mean() == pytest.approx(plain.mean(), rel=0.02)


def test_pairing_finds_a_difference_that_separate_limits_hide():
    better, labels = noisy(900, 2, places=6)
    areas = measures.resampled_areas([better, better - 0.1 * labels, 3 * better], labels, 0)
    assert measures.limits(areas[0])[1] > measures.limits(areas[1])[0]
    assert measures.limits(areas[0] - areas[1])[1] < 0
    assert measures.p_value(areas[0] - areas[1]) < 0.01
    assert measures.p_value(areas[0] - areas[2]) == 1
