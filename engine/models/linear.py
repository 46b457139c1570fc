"""The `lr` and `svm` methods: true on-line linear learners over hashed 4-grams."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta

from ..settings import Section
from ._grams import GramKernel
from .arrays import allocate, take
from .base import Resources, State
from .member import Member
from .sample import PASSAGE, Sample
from .stack import Stack, T

VIEWS = ("header", "text", "markup")
# A larger table only spreads the same grams over more cache lines.
LARGEST_TABLE = 32 << 20


class LinearParameters(Section, frozen=True):
    rehearsals: Annotated[int, Meta(ge=0, le=256)] = T.get("reh", 8)  # earlier lessons gone over at each change


class GramMember(Member):
    """The joint and the single-view linear models and, with `bayes`, naive Bayes on each view."""

    def __init__(self, method: str, rehearsals: int, memory: int, bayes: bool) -> None:
        self._settings = method == "lr", rehearsals
        self._kernel = GramKernel(allocate(min(memory, LARGEST_TABLE)), *self._settings)
        for k, v in T.get("G", {}).items():
            setattr(self._kernel, k, v)
        names = [f"{method}/{view}" for view in ("all", *VIEWS)]
        names += [f"bayes/{view}" for view in VIEWS if bayes]
        self.priors = dict(zip(names, T.get("gp", (2, 1, 1, 0.5, 1, 1, 0.3)), strict=False))

    def rank(self, text: bytes) -> list[float]:
        return self._kernel.passage_scores(text, VIEWS.index("text"), PASSAGE)

    def read(self, sample: Sample) -> list[float]:
        return self._kernel.read(sample.grams)[: len(self.priors)]

    def learn(self, sample: Sample, spam: bool) -> None:
        self._kernel.learn(sample.grams, spam)

    def spread(self, sample: Sample, shares: list[float]) -> Iterator[tuple[str, Sequence[float]]]:
        votes = [self._votes(sample.windows[name], view) for view, name in enumerate(VIEWS)]
        joint = sum(vote[0] for found in votes for vote in found)
        shares = shares + [0.0] * len(VIEWS)  # there may be none for Bayes
        for view, found in enumerate(votes):
            earned = shares[0], shares[1 + view], shares[1 + len(VIEWS) + view]
            totals = joint, sum(vote[1] for vote in found), sum(vote[2] for vote in found)
            worth = [share / total if total else 0 for share, total in zip(earned, totals, strict=True)]
            each = [0.0] * len(sample.windows[VIEWS[view]])
            for start, vote in enumerate(found):
                for at in range(start, start + 4):
                    each[at] += sum(map(float.__mul__, vote, map(float, worth))) / 4
            yield VIEWS[view], each

    def _votes(self, text: bytes, view: int) -> list[list[float]]:
        """A gram counts once however often it occurs, so its places divide its weights."""
        grams = [text[at : at + 4] for at in range(len(text) - 3)]
        places = Counter(grams)
        votes = zip(grams, self._kernel.votes(text, view), strict=True)
        return [[weight / places[gram] for weight in vote] for gram, vote in votes]

    def state(self) -> State:
        return {"table": self._kernel.memory}

    def restore(self, state: State) -> None:
        self._kernel = GramKernel(take(state, "table", self.size()), *self._settings)

    def size(self) -> int:
        return self._kernel.memory.nbytes


class Svm(Stack):
    Parameters = LinearParameters
    METHOD = "svm"
    WORTH = 8.0

    def __init__(self, parameters: LinearParameters, resources: Resources) -> None:
        member = GramMember(self.METHOD, parameters.rehearsals, resources.memory * 7 // 8, False)
        self.arrange(VIEWS, [[member]], [self.WORTH], member.rank)


class LogisticRegression(Svm):
    METHOD = "lr"
    WORTH = 2.0
