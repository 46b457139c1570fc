"""Run every method on every variant under every protocol, each distinct trial once."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from itertools import combinations

import msgspec
import numpy as np
from msgspec import Struct

from ..errors import DataError, UsageError
from ..verdict import SPAM_SCORE
from . import bogofilter, measures
from .corpus import Corpus
from .feedback import FULL, Regime
from .methods import BOGOFILTER, Method
from .protocols import ONLINE, TABLE_3, Design, Designer, Trial
from .results import FORMAT, CorpusFacts, Cost, Difference, Result, Scores, Study, measure
from .trial import Outcome, run_trial
from .variants import variant
from .workers import run_all, usual_workers

Report = Callable[[int, int], None]  # steps done, and in all
Key = tuple[bytes, str, Trial]


class Request(Struct, frozen=True):
    methods: tuple[Method, ...]
    protocols: tuple[str, ...] = ()  # by default those of table 3 that the corpus allows
    variants: tuple[str, ...] = ("raw",)
    regimes: tuple[Regime, ...] = ()
    seed: int = 0
    folds: int | None = None
    skip: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        if self.regimes and self.protocols and not set(self.protocols) & set(ONLINE):
            raise UsageError("--feedback applies to the protocols online and split-online only")

    @property
    def is_paper(self) -> bool:
        return any(method.direct for method in self.methods)


def run_study(
    corpus: Corpus, request: Request, report: Report = lambda done, total: None
) -> tuple[Study, list[Scores]]:
    """The findings, and the scores behind each of its results."""
    notes = list(corpus.notes)
    designs = list(choose_designs(corpus, request, notes))
    uses_peer = any(method.name == BOGOFILTER for method in request.methods)
    peer = {"version": bogofilter.version()} if uses_peer else {}
    runs = Runs(corpus, request, designs, report)
    results, all_scores = [], []
    for method in request.methods:
        for name in request.variants:
            for design in designs:
                scores, cost = runs.pooled(method, name, design)
                all_scores.append(scores)
                results.append(
                    Result(
                        method.name,
                        dict(method.point),
                        name,
                        design.protocol,
                        design.regime.name,
                        design.cell,
                        measure(scores, request.seed),
                        cost,
                        method.parameters or peer,
                    )
                )
    if unready := max(int(np.sum(scores.labels & ~scores.ready)) for scores in all_scores):
        notes.append(
            f"Up to {unready:,} of the spam missed came before the filter had enough lessons of "
            "both classes to flag anything (--set min_lessons=N; --skip N leaves the start out)."
        )
    spam = int(corpus.labels.sum())
    study = Study(
        FORMAT,
        version("spamctl"),
        request.seed,
        "paper" if request.is_paper else None,
        request.folds,
        request.skip,
        CorpusFacts(len(corpus) - spam, spam, corpus.digest),
        tuple(notes),
        tuple(results),
        tuple(differences(results, all_scores, request.seed)),
    )
    return study, all_scores


def choose_designs(corpus: Corpus, request: Request, notes: list[str]) -> Iterator[Design]:
    designer = Designer(corpus, request.seed, request.folds, request.is_paper)
    for protocol in request.protocols or (("online",) if request.regimes else TABLE_3):
        for regime in (protocol in ONLINE and request.regimes) or (FULL,):
            try:
                yield from designer.designs(protocol, regime, request.skip)
            except DataError as error:
                if request.protocols or protocol == "online":
                    raise
                notes.append(f"Not run, since {error}.")


class Runs:
    """The outcome of every trial. λ only shifts scores, so a sweep of it needs one run."""

    def __init__(
        self, corpus: Corpus, request: Request, designs: list[Design], report: Report
    ) -> None:
        self._labels = corpus.labels
        self._ran: dict[Key, Method] = {}
        trials = {trial: None for design in designs for trial in design.trials}
        for method in request.methods:
            for name in request.variants:
                for trial in trials:
                    self._ran.setdefault(self._key(method, name, trial), method)
        # The longest go first, so that no core waits long for another at the end.
        keys = sorted(self._ran, key=lambda key: (-len(key[2].online), -key[2].messages))
        rewriting = len(corpus) * sum(name != "raw" for name in request.variants)
        total = rewriting + sum(trial.messages for _, _, trial in keys)
        steps = iter(range(1, total))
        corpora = {
            name: variant(corpus, name, lambda: report(next(steps), total))
            for name in request.variants
        }
        jobs = [
            partial(run_trial, self._ran[key], corpora[key[1]], key[2], request.seed)
            for key in keys
        ]
        workers = request.jobs or usual_workers(max(m.learning.memory_mb for m in request.methods))
        outcomes = run_all(jobs, workers, lambda done: report(rewriting + done, total))
        self._outcomes: dict[Key, Outcome] = dict(zip(keys, outcomes, strict=True))

    @staticmethod
    def _key(method: Method, name: str, trial: Trial) -> Key:
        scoring = method.scoring if trial.regime.needs_verdict else method.scoring.min_lessons
        return msgspec.json.encode((method.learning, scoring), order="sorted"), name, trial

    def pooled(self, method: Method, name: str, design: Design) -> tuple[Scores, Cost]:
        keys = [self._key(method, name, trial) for trial in design.trials]
        outcomes = [self._outcomes[key] for key in keys]
        answers = np.concatenate([o.online if design.is_online else o.batch for o in outcomes])
        indices = design.scored
        order = np.argsort(indices)
        order = order[indices[order] >= design.first]
        shift = math.log(self._ran[keys[0]].scoring.cost_ratio / method.scoring.cost_ratio)
        scores, ready = answers[order, 0] + shift, answers[order, 1] > 0
        nodes = [outcome.nodes for outcome in outcomes if outcome.nodes is not None]
        seconds = max(sum(outcome.seconds for outcome in outcomes), 1e-6)
        cost = Cost(
            sum(outcome.lessons for outcome in outcomes),
            sum(trial.messages for trial in design.trials) / seconds,
            sum(outcome.size for outcome in outcomes) // len(outcomes),
            sum(nodes) / len(nodes) if nodes else None,
        )
        flagged = ready & (scores >= SPAM_SCORE)
        return Scores(indices[order], self._labels[indices[order]], scores, flagged, ready), cost


def differences(results: list[Result], scores: list[Scores], seed: int) -> Iterator[Difference]:
    """Between each two methods that met the same messages at the same point of any sweep."""
    alike = defaultdict(list)
    for result, scored in zip(results, scores, strict=True):
        alike[result.variant, result.protocol_label].append((result, scored))
    for (name, protocol), group in alike.items():
        for (one, ones), (other, others) in combinations(group, 2):
            if one.method == other.method or one.sweep != other.sweep:
                continue
            areas = measures.resampled_areas([ones.scores, others.scores], ones.labels, seed)
            gaps = 100 * (areas[0] - areas[1])
            yield Difference(
                one.method_label,
                other.method_label,
                name,
                protocol,
                one.measures.one_minus_auc_percent - other.measures.one_minus_auc_percent,
                measures.limits(gaps),
                measures.p_value(gaps),
            )
