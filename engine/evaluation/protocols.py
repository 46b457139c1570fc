"""Each protocol as trials: what a new filter is taught, then what it is asked, in what order."""

import numpy as np
from msgspec import Struct

from ..errors import DataError
from .corpus import Corpus, Indices
from .feedback import FULL, Regime, plan_feedback

TABLE_3 = ("online", "split-online", "kfold", "split-batch")
PROTOCOLS = (*TABLE_3, "holdout", "grid")
ONLINE = ("online", "split-online")


class Trial(Struct, frozen=True, eq=False):
    """What one new filter is taught and asked. Protocols with the same trial share its run."""

    start: tuple[Indices, ...]  # taught in bulk, a command each
    batch: Indices  # then scored with no feedback
    online: Indices  # then scored one by one, with the feedback of the regime
    regime: Regime = FULL

    @property
    def messages(self) -> int:
        return sum(map(len, self.start)) + len(self.batch) + len(self.online)


class Experiment(Struct, frozen=True):
    """The trials whose scores are pooled into one result, such as the ten folds of `kfold`."""

    protocol: str
    trials: tuple[Trial, ...]
    is_online: bool
    first: int = 0  # messages before it are left out of the measures
    cell: str = ""  # of the grid, as `training/testing`

    @property
    def regime(self) -> Regime:
        return self.trials[0].regime

    @property
    def scored(self) -> Indices:
        return np.concatenate([t.online if self.is_online else t.batch for t in self.trials])


NOTHING = np.arange(0)


class ExperimentPlanner:
    def __init__(self, corpus: Corpus, seed: int, folds: int | None, shuffled: bool) -> None:
        """`shuffled` trains the folds in random order, as the paper did."""
        self._corpus, self._seed, self._shuffled = corpus, seed, shuffled
        self._own_folds = corpus.has_folds and folds is None
        self._fold_count = folds or 10
        self._split = len(corpus) * 9 // 10
        self._trials: dict[Regime | int, Trial] = {}

    def experiments(self, protocol: str, regime: Regime = FULL, skip: int = 0) -> list[Experiment]:
        """Raises DataError where a training or test set would lack a class."""
        if protocol in ONLINE:
            first = max(skip, self._split if protocol == "split-online" else 0)
            experiments = [Experiment(protocol, (self._online(regime),), True, first)]
        elif protocol == "split-batch":
            earlier, later = np.split(np.arange(len(self._corpus)), [self._split])
            experiments = [Experiment(protocol, (Trial((earlier,), later, NOTHING),), False)]
        elif protocol == "grid":
            experiments = self._grid()
        else:
            folds = np.unique(self._folds())[: 1 if protocol == "holdout" else None]
            experiments = [
                Experiment(protocol, tuple(self._fold(int(fold)) for fold in folds), False)
            ]
        for experiment in experiments:
            self._check(experiment)
        return experiments

    def _online(self, regime: Regime) -> Trial:
        if regime not in self._trials:
            feedback = plan_feedback(regime, self._corpus, self._seed)
            rest = np.arange(feedback.first, len(self._corpus))
            self._trials[regime] = Trial(feedback.start, NOTHING, rest, regime)
        return self._trials[regime]

    def _folds(self) -> Indices:
        """Each message's fold: the corpus's own, or else each class dealt out evenly at random."""
        if self._own_folds:
            return np.array([message.fold for message in self._corpus.messages])
        order = self._random_order(np.arange(len(self._corpus)), 2)
        order = order[np.argsort(self._corpus.labels[order], kind="stable")]
        folds = np.empty_like(order)
        folds[order] = np.arange(len(order)) % self._fold_count
        return folds

    def _fold(self, fold: int) -> Trial:
        if fold not in self._trials:
            held = self._folds() == fold
            train = np.flatnonzero(~held)
            train = self._random_order(train, 3, fold) if self._shuffled else train
            self._trials[fold] = Trial((train,), np.flatnonzero(held), NOTHING)
        return self._trials[fold]

    def _grid(self) -> list[Experiment]:
        """Table 4 of the paper: each order of training against each way of testing.

        A batch test changes nothing, so an on-line test can follow it in one trial.
        """
        fold = int(self._folds().min())
        train, test = np.sort(self._fold(fold).start[0]), self._fold(fold).batch
        experiments = []
        for name, order in (("random", self._random_order(train, 3, fold)), ("corpus", train)):
            shuffled = Trial((order,), NOTHING, self._random_order(test, 4))
            in_order = Trial((order,), test, test)
            experiments += [
                Experiment("grid", (shuffled,), True, cell=f"{name}/online-random"),
                Experiment("grid", (in_order,), True, cell=f"{name}/online-corpus"),
                Experiment("grid", (in_order,), False, cell=f"{name}/batch"),
            ]
        return experiments

    def _random_order(self, indices: Indices, *purpose: int) -> Indices:
        return np.random.default_rng([self._seed, *purpose]).permutation(indices)

    def _check(self, experiment: Experiment) -> None:
        scored = experiment.scored
        sets = [("test", scored[scored >= experiment.first])]
        sets += [("training", np.concatenate(t.start)) for t in experiment.trials if len(t.batch)]
        for role, members in sets:
            spam = self._corpus.labels[members].sum()
            if spam in (0, len(members)):
                advice = "add mail"
                if experiment.protocol.startswith("split"):
                    advice = "add mail of that period, or use --protocol kfold or --order random"
                elif experiment.is_online:
                    advice = "add mail, or lower --skip or the regime's start"
                raise DataError(
                    f"the {role} set of {experiment.protocol} ({len(members):,} messages) has no "
                    f"{'ham' if spam else 'spam'}: {advice}"
                )
