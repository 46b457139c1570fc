"""What a trial asks of a filter under test. Messages are named by their place in the corpus."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from ..workers import CountStep

LabelledIndex = tuple[int, bool]  # a message's place in the corpus, and whether it is spam
ScoreAndReady = tuple[float, bool]  # the score, and whether the filter knew enough to flag anything


class FilterUnderTest(ABC):
    @abstractmethod
    def score(self, index: int) -> ScoreAndReady: ...

    @abstractmethod
    def teach(self, index: int, spam: bool) -> None: ...

    @abstractmethod
    def teach_all(self, lessons: Sequence[LabelledIndex], count_step: CountStep) -> None:
        """Teach as one bulk command would, calling `count_step` at most once a lesson."""

    @abstractmethod
    def size(self) -> int:
        """Bytes of what it has learned."""

    def observe(self, index: int) -> None:  # noqa: B027
        """Self-train, if it can, on the message that it has just scored. No label comes with it."""

    def answer(self, index: int) -> None:  # noqa: B027
        """Take note, if it can, that a logged-in user has answered a message."""

    def close(self) -> None:  # noqa: B027 (most hold nothing to release)
        """Give back memory and scratch files."""

    def nodes(self) -> int | None:
        """How many nodes its decision trees have, or None if it has no trees."""
        return None

    def score_all(self, indices: Sequence[int]) -> Iterator[ScoreAndReady]:
        return map(self.score, indices)

    def score_then_teach(self, index: int, spam: bool) -> ScoreAndReady:
        """Score a message, then learn it. An override must not let the label sway the score."""
        answer = self.score(index)
        self.teach(index, spam)
        return answer
