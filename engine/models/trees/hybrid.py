"""The hybrid of a decision tree and naive Bayes, over rule hits and learned words.

Naive Bayes and the plain tree are its two extremes, so `bayes` and `tree` are this model with
some of its parameters fixed. Leaf counts follow every lesson. The attributes, χ and the tree are
refitted after a batch and whenever the lessons have doubled, or else on the window schedule.
"""

import math
import struct
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, Struct

from ...message import Message
from ...rules.rule_set import rules_from
from ...settings import Section
from ..arrays import allocate, nest, take
from ..base import Model, Opinion, Passage, Reasons, Resources, State
from ..windowed import batch_size
from ._bayes import Classifier, leaf_bytes
from ._choice import Encoder
from ._table import Table
from ._vocabulary import ENTRY_BYTES, Vocabulary
from ._weights import by_class
from ._words import find_words
from .ensembles import Ensemble, Fitter, Voter
from .kept import KeptLessons

SMOOTHING = 0.001
ENSEMBLE = 8  # trees of a hybrid that is given no χ
FIRST_FIT = 16  # lessons
VOCABULARY_BYTES = ENTRY_BYTES << 16
EVIDENCE = 8  # attributes that `explain` lists
FIT = struct.Struct("<Qd")

Positive = Annotated[float, Meta(ge=1e-6, le=1e3)]


class Common(Section, frozen=True):
    attributes: Annotated[int, Meta(ge=0, le=5_000)] = 613
    ham_weight: Positive = 1.0
    spam_weight: Positive = 1.0
    prior: Annotated[float, Meta(gt=0, lt=1)] | None = None
    kept: Annotated[int, Meta(ge=1)] = 20_000
    window: Annotated[int, Meta(ge=0)] = 0


class Growing(Common, frozen=True):
    chi: Annotated[float, Meta(ge=0)] | None = None
    folds: Annotated[int, Meta(ge=2, le=100)] = 5
    ensemble: Annotated[int, Meta(ge=1, le=100)] | None = None
    best_of: Annotated[int, Meta(ge=1, le=100)] = 1
    leaf_smoothing: Positive = 0.1


class HybridParameters(Growing, frozen=True):
    """docs/hybrid.md describes each."""

    smoothing: Positive = SMOOTHING
    shrinkage: Annotated[float, Meta(ge=0, le=1e6)] = 1.0
    leaf_lessons: Annotated[float, Meta(ge=-1)] = 0.0
    leaf_attributes: Annotated[int, Meta(ge=0, le=5_000)] = 0


class Fit(Struct, frozen=True):
    encoder: Encoder
    ensemble: Ensemble
    chi: float
    lessons: int  # that had been seen when it was made


class Hybrid(Model):
    Parameters: ClassVar[type[Section]] = HybridParameters
    PAPER: ClassVar[Mapping[str, Any]] = {"chi": 0.5, "shrinkage": 0}
    FIXED: ClassVar[Mapping[str, Any]] = {}  # the parameters that a subclass does not offer
    BAYES: ClassVar[bool] = True

    def __init__(self, parameters: Common, resources: Resources) -> None:
        given = msgspec.structs.asdict(parameters)
        self.parameters = p = HybridParameters(**given, **self.FIXED)
        self.rules = rules_from(resources.rules, resources.cache)
        self._leaves: dict[str, float] = {
            "bayes": self.BAYES,
            "smoothing": p.smoothing,
            "leaf_smoothing": p.leaf_smoothing,
            "shrinkage": p.shrinkage,
            "leaf_lessons": p.leaf_lessons,
            "leaf_attributes": p.leaf_attributes,
        }
        # An eighth of the memory at most for words, half for lessons and a quarter for leaves.
        self._vocabulary = Vocabulary(allocate(min(VOCABULARY_BYTES, resources.memory // 8)))
        self._kept = KeptLessons(len(self.rules), max(p.kept, p.window), resources.memory // 2)
        self._trees = p.ensemble or (ENSEMBLE if self.BAYES and p.chi is None else 1)
        self._tree_bytes = resources.memory // 4 // self._trees
        self._fit = self._fitted(Encoder(len(self.rules), b""), Table(0, len(self.rules)))

    @property
    def nodes(self) -> int:
        """In the tree, or in all the trees of an ensemble."""
        return self._fit.ensemble.nodes

    @property
    def chi(self) -> float:
        """The cut-off in force, given or chosen."""
        return self._fit.chi

    def attribute_names(self) -> list[str]:
        """The rules, then the learned words from the most informative down."""
        encoder = self._fit.encoder
        return [*self.rules.names, *map(encoder.word, range(encoder.rules, encoder.attributes))]

    def row(self, message: Message) -> bytes:
        """The message's attributes as a bitset, in the order of `attribute_names`."""
        encoder = self._fit.encoder
        return encoder.row(self.rules.hits(message), find_words(message) if encoder.chosen else b"")

    def score(self, message: Message) -> float:
        return self._fit.ensemble.score(self.row(message)) + self._prior_shift()

    def judge(self, message: Message) -> Opinion:
        return Opinion(self.score(message), rules=self.rules.hit_names(message))

    def explain(self, message: Message) -> Reasons:
        """Of an ensemble, the path and the evidence are those of its first member."""
        names, row = self.attribute_names(), self.row(message)
        first = self._fit.ensemble.members[0].classifier
        evidence = sorted(first.evidence(row), key=lambda pair: -abs(pair[1]))[:EVIDENCE]
        return Reasons(
            self.rules.described(message),
            tuple((names[attribute], answer) for attribute, answer in first.path(row)),
            tuple(Passage("attribute", names[attribute], weight) for attribute, weight in evidence),
        )

    def prepare(self, message: Message, spam: bool) -> None:
        self.rules.hits(message)
        find_words(message)  # renders the text and finds the links

    def learn(self, message: Message, spam: bool) -> None:
        hits, words = self.rules.hits(message), find_words(message, self._vocabulary)
        self._kept.add(hits, words, spam)
        if not self.parameters.window:
            weight = self.parameters.spam_weight if spam else self.parameters.ham_weight
            self._fit.ensemble.learn(self._fit.encoder.row(hits, words), spam, weight)

    def refit(self, final: bool) -> Callable[[], None] | None:
        p, last = self.parameters, self._fit.lessons
        due = last + batch_size(last) if p.window else max(2 * last, FIRST_FIT)
        if not final and self._kept.seen < due:
            return None
        lessons = self._kept.training_set(0 if final else p.window)
        chosen = lessons.choose(self._vocabulary, p.attributes - len(self.rules))
        encoder = Encoder(len(self.rules), chosen)
        fit = self._fitted(encoder, lessons.table(encoder))
        return lambda: setattr(self, "_fit", fit)

    def _fitted(self, encoder: Encoder, table: Table) -> Fit:
        p = self.parameters
        most_leaves = self._tree_bytes // leaf_bytes(table.attributes, self.BAYES)
        fitter = Fitter(table, self._leaves, most_leaves)
        weights = by_class(table, p.ham_weight, p.spam_weight)
        chi = p.chi
        if chi is None:
            chi = fitter.choose_chi(weights, p.folds) if table.size else math.inf
        ensemble = fitter.best_of(p.best_of, weights, chi, self._trees)
        return Fit(encoder, ensemble, chi, self._kept.seen)

    def _prior_shift(self) -> float:
        """What replaces the share of spam among the lessons with the prior that was given."""
        p = self.parameters
        if p.prior is None:
            return 0.0
        ham, spam = self._fit.ensemble.members[0].classifier.lessons()
        counted = (spam + p.leaf_smoothing) / (ham + p.leaf_smoothing)
        return math.log(p.prior / (1 - p.prior) / counted)

    def state(self) -> State:
        return {**self._fitted_state(), **nest({"kept": self._kept.state()})}

    def size(self) -> int:
        return self._kept.size + sum(array.nbytes for array in self._fitted_state().values())

    def _fitted_state(self) -> State:
        fit, members = self._fit, self._fit.ensemble.members
        errors = struct.pack(f"<{len(members)}d", *(member.error for member in members))
        return {
            "rules": memoryview(self.rules.fingerprint.encode()),
            "fit": memoryview(FIT.pack(fit.lessons, fit.chi)),
            "vocabulary": self._vocabulary.memory,
            "words": memoryview(fit.encoder.chosen),
            "errors": memoryview(errors),
            **{f"tree{n}": memoryview(m.classifier.tree) for n, m in enumerate(members)},
            **{f"leaves{n}": m.classifier.memory for n, m in enumerate(members)},
        }

    def restore(self, state: State) -> None:
        if take(state, "rules") != self.rules.fingerprint.encode():
            raise ValueError("the state was learned with other rules")
        encoder = Encoder(len(self.rules), bytes(take(state, "words")))
        errors = take(state, "errors")
        members = []
        for n, error in enumerate(struct.unpack_from(f"<{len(errors) // 8}d", errors)):
            tree, leaves = bytes(take(state, f"tree{n}")), take(state, f"leaves{n}")
            members.append(Voter(Classifier(tree, encoder.attributes, self._leaves, leaves), error))
        if not members or not all(0 < member.error <= 0.5 for member in members):
            raise ValueError("the ensemble is damaged")
        lessons, chi = FIT.unpack(take(state, "fit", FIT.size))
        self._vocabulary = Vocabulary(take(state, "vocabulary", self._vocabulary.memory.nbytes))
        self._kept.restore(*(take(state, f"kept.{name}") for name in ("counts", "ham", "spam")))
        self._fit = Fit(encoder, Ensemble(members), chi, lessons)
