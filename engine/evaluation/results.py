"""What a study found. These records are the JSON output; they hold no text of any message."""

from typing import Any

import numpy as np
from msgspec import Struct

from . import measures
from .corpus import Flags, Floats, Indices

FORMAT = 1
STRICT_HM = 0.001


class Scores(Struct, frozen=True):
    """The score and label of each message that a result measures, in corpus order."""

    indices: Indices
    labels: Flags
    scores: Floats
    flagged: Flags
    ready: Flags


class Measures(Struct, frozen=True):
    ham: int
    spam: int
    false_positives: int
    false_negatives: int
    untrained: int  # scored before the filter could flag anything
    untrained_spam: int  # how many of those were spam
    one_minus_auc_percent: float
    one_minus_auc_limits: tuple[float, float]
    hm_percent: float
    sm_percent: float
    lam_percent: float
    sm_percent_at_hm_0_1: float


class Cost(Struct, frozen=True):
    lessons: int  # over all folds
    messages_per_second: float  # taught, scored or both, in a second of one processor
    model_bytes: int  # the mean over folds, as are the nodes
    nodes: float | None


class Result(Struct, frozen=True):
    method: str
    sweep: dict[str, str]
    variant: str
    protocol: str
    feedback: str
    cell: str
    measures: Measures
    cost: Cost
    parameters: dict[str, Any]

    @property
    def method_label(self) -> str:
        point = ",".join(map("=".join, self.sweep.items()))
        return f"{self.method}[{point}]" if point else self.method

    @property
    def protocol_label(self) -> str:
        detail = self.cell or self.feedback
        return self.protocol if detail == "full" else f"{self.protocol}[{detail}]"


class Difference(Struct, frozen=True):
    """(1−AUC)% of `first` less that of `second`, on the same messages and resamples."""

    first: str
    second: str
    variant: str
    protocol: str
    percent: float
    limits: tuple[float, float]
    p_value: float


class CorpusFacts(Struct, frozen=True):
    ham: int
    spam: int
    digest: str


class Study(Struct, frozen=True):
    format: int
    version: str
    seed: int
    preset: str | None
    folds: int | None  # if the user chose their number
    skip: int
    corpus: CorpusFacts
    notes: tuple[str, ...]
    results: tuple[Result, ...]
    differences: tuple[Difference, ...]


def measure(scores: Scores, seed: int) -> Measures:
    labels, flagged = scores.labels, scores.flagged
    ham, spam = int(np.sum(~labels)), int(np.sum(labels))
    false_positives, false_negatives = int(np.sum(flagged > labels)), int(np.sum(flagged < labels))
    curve = measures.roc(scores.scores, labels)
    return Measures(
        ham,
        spam,
        false_positives,
        false_negatives,
        int(np.sum(~scores.ready)),
        int(np.sum(labels & ~scores.ready)),
        100 * curve.area_above,
        measures.limits(100 * measures.resampled_areas([scores.scores], labels, seed)[0]),
        100 * false_positives / ham,
        100 * false_negatives / spam,
        100 * measures.lam(false_positives, ham, false_negatives, spam),
        100 * curve.sm_at(STRICT_HM),
    )
