"""The learners on tables of bits, beside scikit-learn and the formulas."""

import math
import struct

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from sklearn.naive_bayes import BernoulliNB
from sklearn.tree import DecisionTreeClassifier

from spamctl.engine.models.trees import _weights
from spamctl.engine.models.trees._tree import grow, prune
from spamctl.engine.models.trees.ensembles import Fitter
from tests.support.tables import LEAVES, rows_of, table_of


def noisy(size=600, width=70, seed=0):
    """Spam is the majority of five attributes, with a tenth of the labels flipped."""
    rng = np.random.default_rng(seed)
    x = rng.random((size, width)) < 0.5
    return x, (x[:, 62:67].sum(axis=1) >= 3) ^ (rng.random(size) < 0.1)


def fitter_for(x, y, **leaves):
    table = table_of(x, y)
    return Fitter(table, LEAVES | leaves, 10_000), _weights.by_class(table, 1, 1)


def bayes_odds(x, y, test, **options):
    logs = BernoulliNB(**options).fit(x, y).predict_log_proba(test)
    return logs[:, 1] - logs[:, 0]


def mistakes(ensemble, x, y):
    return sum((ensemble.score(row) > 0) != spam for row, spam in zip(rows_of(x), y, strict=True))


@pytest.mark.parametrize("smoothing", [1.0, 0.01])
def test_naive_bayes_agrees_with_scikit_learn_in_batch_and_on_line(smoothing):
    x, y = noisy()
    x[y, 3] = False
    test = noisy(50, seed=1)[0]
    fitter, weights = fitter_for(x[:300], y[:300], smoothing=smoothing, leaf_smoothing=1e-9)
    model = fitter.boost(weights, math.inf, 1)
    expected = bayes_odds(x[:300], y[:300], test, alpha=smoothing)
    assert list(map(model.score, rows_of(test))) == pytest.approx(expected, abs=1e-4)
    for row, spam in zip(rows_of(x[300:]), y[300:], strict=True):
        model.learn(row, spam, 1)
    expected = bayes_odds(x, y, test, alpha=smoothing)
    assert list(map(model.score, rows_of(test))) == pytest.approx(expected, abs=1e-4)


def test_a_leaf_is_naive_bayes_on_its_own_lessons_without_the_attributes_of_its_path():
    x, y = noisy()
    fitter, weights = fitter_for(x, y, leaf_smoothing=1e-9)
    [member] = fitter.boost(weights, 40, 1).members
    path = member.classifier.path(rows_of(x)[0])
    asked = [attribute for attribute, _ in path]
    there = (x[:, asked] == x[0, asked]).all(axis=1)
    rest = np.delete(x, asked, axis=1)
    assert asked and 0 < y[there].mean() < 1
    [expected] = bayes_odds(rest[there], y[there], rest[:1])
    assert member.classifier.score(rows_of(x)[0]) == pytest.approx(expected, abs=1e-4)


def test_the_root_asks_what_scikit_learn_asks_and_has_pearsons_chi_square():
    x, y = noisy()
    fitter, weights = fitter_for(x, y)
    attribute, _, chi = struct.unpack_from("=iid", grow(fitter.table, weights, 0))
    oracle = DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(x, y)
    assert attribute == oracle.tree_.feature[0]
    counts = [[np.sum((x[:, attribute] == a) & (y == b)) for a in (0, 1)] for b in (0, 1)]
    assert chi == pytest.approx(chi2_contingency(counts, correction=False).statistic)


@pytest.mark.parametrize("chi", [2, 8, 40, math.inf])
def test_pruning_a_full_tree_gives_the_tree_that_the_cut_off_would_grow(chi):
    fitter, weights = fitter_for(*noisy())
    assert prune(grow(fitter.table, weights, 0), chi, 10_000) == grow(fitter.table, weights, chi)


def test_the_tree_separates_exclusive_or_which_naive_bayes_cannot():
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 5, dtype=bool)
    y = x[:, 0] ^ x[:, 1]
    fitter, weights = fitter_for(x, y)
    assert mistakes(fitter.boost(weights, 0, 1), x, y) == 0
    assert mistakes(fitter.boost(weights, math.inf, 1), x, y) == 10


def test_cross_validation_grows_a_tree_only_where_attributes_depend_on_each_other():
    x, independent = noisy(3_000, seed=2)
    x[:, 0] &= x[:, 2]
    dependent = np.where(x[:, 1], x[:, 0], ~x[:, 0])
    sizes = []
    for y in (independent, dependent):
        fitter, weights = fitter_for(x, y)
        sizes.append(fitter.boost(weights, fitter.choose_chi(weights, 5), 1).nodes)
    assert sizes[0] == 1 < sizes[1]


def test_boosting_makes_a_good_classifier_of_small_trees():
    x, _ = noisy()
    y = x[:, :5].sum(axis=1) >= 3
    fitter, weights = fitter_for(x, y, bayes=False)
    stumps = Fitter(fitter.table, fitter.leaves, 2)
    one, many = stumps.boost(weights, 0, 1), stumps.boost(weights, 0, 15)
    assert (one.nodes, many.nodes) == (3, 45)
    assert mistakes(many, x, y) == 0 < 150 < mistakes(one, x, y)
    wrong = mistakes(one, x, y)
    assert many.members[0].say == pytest.approx(math.log((len(y) - wrong) / wrong))


def test_the_best_of_k_is_the_learner_that_does_best_on_its_own_part():
    x, y = noisy()
    fitter, weights = fitter_for(x, y, bayes=False)
    tried = []
    for part in range(4):
        held = np.arange(len(y)) % 4 == part
        other, its_weights = fitter_for(x[~held], y[~held], bayes=False)
        learner = other.boost(its_weights, 4, 1)
        tried.append((mistakes(learner, x[held], y[held]), part, learner))
    best = fitter.best_of(4, weights, 4, 1)
    assert best.members[0].classifier.tree == min(tried)[2].members[0].classifier.tree


def test_bayes_can_be_kept_to_some_leaves_and_to_some_attributes():
    x, y = noisy()
    everything = rows_of(np.ones((1, 70), dtype=bool))[0]

    def used(chi, **leaves):
        fitter, weights = fitter_for(x, y, **leaves)
        [member] = fitter.boost(weights, chi, 1).members
        return [attribute for attribute, _ in member.classifier.evidence(everything)]

    assert used(math.inf, leaf_attributes=5) == [62, 63, 64, 65, 66]
    assert used(40) and not used(40, leaf_lessons=500)
