"""Fit classifiers to a table: AdaBoost, the best of k, and χ chosen by cross-validation.

All of it is deterministic, and the work is done in kernels that release the GIL.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence

from msgspec import Struct

from . import _weights
from ._bayes import Classifier
from ._table import Table
from ._tree import NODE_BYTES, grow, prune

# The cut-offs that cross-validation tries. At the last the tree is its root.
CHIS = (0.5, 2.0, 5.0, 10.0, 20.0, 40.0, 80.0, 160.0, 320.0, 640.0, 1280.0, 2560.0, math.inf)
HEAVIEST_LESSON = 100.0  # times its class weight, however many members get it wrong


class Voter(Struct, frozen=True):
    classifier: Classifier
    error: float = 0.5  # its weighted rate on its training set

    @property
    def say(self) -> float:
        return math.log((1 - self.error) / self.error)


class Ensemble:
    """One member gives its own ln odds. Several vote, and their says add up to ln odds
    (Friedman, Hastie and Tibshirani, 2000)."""

    def __init__(self, members: Sequence[Voter]) -> None:
        self.members = members
        self._voters = [(member.say, member.classifier.score) for member in members]

    @property
    def nodes(self) -> int:
        return sum(len(member.classifier.tree) for member in self.members) // NODE_BYTES

    def score(self, row: bytes) -> float:
        if len(self.members) == 1:
            return self.members[0].classifier.score(row)
        return sum([say * _weights.vote(score(row)) for say, score in self._voters])

    def learn(self, row: bytes, spam: bool, weight: float) -> None:
        """Each member counts the lesson with the weight that boosting would have given it."""
        boost = 1.0
        for member in self.members:
            wrong = (member.classifier.score(row) > 0) != spam
            member.classifier.learn(row, spam, weight * min(boost, HEAVIEST_LESSON))
            boost *= _weights.boost_factor(member.error, wrong)

    def error_rate(self, table: Table, weights: array[float]) -> float:
        scores, votes = _weights.zeros(table.size), _weights.zeros(table.size)
        for member in self.members:
            member.classifier.score_all(table, weights, scores)
            _weights.add_votes(votes, scores, member.say)
        return _weights.error_rate(table, weights, scores if len(self.members) == 1 else votes)


class Fitter(Struct, frozen=True):
    table: Table
    leaves: dict[str, float]  # the settings of a Classifier
    most_leaves: int  # in one tree

    def classifier(self, tree: bytes, weights: array[float]) -> Classifier:
        return Classifier(tree, self.table.attributes, self.leaves).fit(self.table, weights)

    def boost(self, weights: array[float], chi: float, size: int) -> Ensemble:
        """AdaBoost.M1. It ends early at a member that is never wrong, or no better than chance."""
        members: list[Voter] = []
        scores = _weights.zeros(self.table.size)
        least = 0.5 / (self.table.size + 2)
        while True:
            tree = prune(grow(self.table, weights, chi), chi, self.most_leaves)
            classifier = self.classifier(tree, weights)
            if size == 1:
                return Ensemble([Voter(classifier)])
            classifier.score_all(self.table, weights, scores)
            error = _weights.error_rate(self.table, weights, scores)
            if error < 0.5 or not members:
                members.append(Voter(classifier, min(max(error, least), 0.5)))
            if len(members) == size or not 0 < error < 0.5:
                return Ensemble(members)
            weights = _weights.boosted(self.table, weights, scores, error)

    def best_of(self, k: int, weights: array[float], chi: float, size: int) -> Ensemble:
        """Section 5.1: of k learners, each blind to one part, the best on its own part."""
        if k == 1 or self.table.size < k:
            return self.boost(weights, chi, size)

        def tried(fold: int) -> tuple[float, Ensemble]:
            training, held_out = _weights.split(weights, fold, k)
            ensemble = self.boost(training, chi, size)
            return ensemble.error_rate(self.table, held_out), ensemble

        return min(map(tried, range(k)), key=lambda trial: trial[0])[1]

    def choose_chi(self, weights: array[float], folds: int) -> float:
        """The cut-off with the fewest held-out errors; of equals, that of the smallest tree."""
        errors = dict.fromkeys(CHIS, 0.0)
        for fold in range(folds):
            training, held_out = _weights.split(weights, fold, folds)
            full = grow(self.table, training, CHIS[0])
            rates: dict[bytes, float] = {}
            for chi in CHIS:
                tree = prune(full, chi, self.most_leaves)
                if tree not in rates:
                    ensemble = Ensemble([Voter(self.classifier(tree, training))])
                    rates[tree] = ensemble.error_rate(self.table, held_out)
                errors[chi] += rates[tree]
        return min(reversed(CHIS), key=errors.__getitem__)
