"""Run every method on every variant under every protocol, each distinct trial once."""

import math
import os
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
from ..workers import run_jobs
from . import bogofilter, measures
from .corpus import Corpus
from .feedback import FULL, Regime
from .methods import BOGOFILTER, Method
from .protocols import ONLINE, TABLE_3, Experiment, ExperimentPlanner, Trial
from .results import FORMAT, CorpusFacts, Cost, Difference, Result, Scores, Study, measure
from .trial import TrialResult, run_trial
from .variants import variant

ShowProgress = Callable[[int, int], None]  # steps done, and in all
RunKey = tuple[bytes, str, Trial]


class StudyRequest(Struct, frozen=True):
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
        return any(method.as_published for method in self.methods)


def run_study(
    corpus: Corpus, request: StudyRequest, show_progress: ShowProgress = lambda done, total: None
) -> tuple[Study, list[Scores]]:
    """Run the study. Returns its findings and, for each of their results, the scores measured."""
    notes = list(corpus.notes)
    experiments = list(choose_experiments(corpus, request, notes))
    uses_bogofilter = any(method.name == BOGOFILTER for method in request.methods)
    peer = {"version": bogofilter.version()} if uses_bogofilter else {}
    runs = TrialRuns(corpus, request, experiments, show_progress)
    results, all_scores = [], []
    for method in request.methods:
        for name in request.variants:
            for experiment in experiments:
                scores, cost = runs.pooled(method, name, experiment)
                all_scores.append(scores)
                results.append(
                    Result(
                        method.name,
                        dict(method.point),
                        name,
                        experiment.protocol,
                        experiment.regime.name,
                        experiment.cell,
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


def choose_experiments(
    corpus: Corpus, request: StudyRequest, notes: list[str]
) -> Iterator[Experiment]:
    planner = ExperimentPlanner(corpus, request.seed, request.folds, request.is_paper)
    for protocol in request.protocols or (("online",) if request.regimes else TABLE_3):
        for regime in (protocol in ONLINE and request.regimes) or (FULL,):
            try:
                yield from planner.experiments(protocol, regime, request.skip)
            except DataError as error:
                if request.protocols or protocol == "online":
                    raise
                notes.append(f"Not run, since {error}.")


def usual_workers(model_mb: int) -> int:
    """One for each core, while each has memory for a model and for its rebuilt successor."""
    memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    return max(1, min(len(os.sched_getaffinity(0)), memory_mb // (2 * model_mb)))


class TrialRuns:
    """Runs every trial when constructed. λ only shifts scores, so a sweep of it needs one run."""

    def __init__(
        self,
        corpus: Corpus,
        request: StudyRequest,
        experiments: list[Experiment],
        show_progress: ShowProgress,
    ) -> None:
        self._labels = corpus.labels
        self._ran: dict[RunKey, Method] = {}
        trials = {trial: None for experiment in experiments for trial in experiment.trials}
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
            name: variant(corpus, name, lambda: show_progress(next(steps), total))
            for name in request.variants
        }
        jobs = [
            partial(run_trial, self._ran[key], corpora[key[1]], key[2], request.seed)
            for key in keys
        ]
        workers = request.jobs or usual_workers(max(m.learning.memory_mb for m in request.methods))
        results = run_jobs(jobs, workers, lambda done: show_progress(rewriting + done, total))
        self._results: dict[RunKey, TrialResult] = dict(zip(keys, results, strict=True))

    @staticmethod
    def _key(method: Method, name: str, trial: Trial) -> RunKey:
        scoring = method.scoring if trial.regime.needs_verdict else method.scoring.min_lessons
        return msgspec.json.encode((method.learning, scoring), order="sorted"), name, trial

    def pooled(self, method: Method, name: str, experiment: Experiment) -> tuple[Scores, Cost]:
        keys = [self._key(method, name, trial) for trial in experiment.trials]
        results = [self._results[key] for key in keys]
        answers = np.concatenate([r.online if experiment.is_online else r.batch for r in results])
        indices = experiment.scored
        order = np.argsort(indices)
        order = order[indices[order] >= experiment.first]
        shift = math.log(self._ran[keys[0]].scoring.cost_ratio / method.scoring.cost_ratio)
        scores, ready = answers[order, 0] + shift, answers[order, 1] > 0
        nodes = [result.nodes for result in results if result.nodes is not None]
        seconds = max(sum(result.seconds for result in results), 1e-6)
        cost = Cost(
            sum(result.lessons for result in results),
            sum(trial.messages for trial in experiment.trials) / seconds,
            sum(result.size for result in results) // len(results),
            sum(nodes) / len(nodes) if nodes else None,
        )
        flagged = ready & (scores >= SPAM_SCORE)
        return Scores(indices[order], self._labels[indices[order]], scores, flagged, ready), cost


def differences(results: list[Result], scores: list[Scores], seed: int) -> Iterator[Difference]:
    """Compare each pair of methods that scored the same messages with the same swept settings."""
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
