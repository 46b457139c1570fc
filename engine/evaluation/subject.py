"""What a trial asks of a filter under test. Messages are named by their place in the corpus."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

Lesson = tuple[int, bool]
Answer = tuple[float, bool]  # the score, and whether the filter knew enough to flag anything
Tick = Callable[[], None]


class Subject(ABC):
    @abstractmethod
    def score(self, index: int) -> Answer: ...

    @abstractmethod
    def teach(self, index: int, spam: bool) -> None: ...

    @abstractmethod
    def teach_all(self, lessons: Sequence[Lesson], tick: Tick) -> None:
        """As one bulk command would, calling `tick` as it goes, at most once a lesson."""

    @abstractmethod
    def size(self) -> int:
        """Bytes of what it has learned."""

    def close(self) -> None:  # noqa: B027 (most hold nothing to release)
        """Give back memory and scratch files."""

    def nodes(self) -> int | None:
        """Of its trees, if it has any."""
        return None

    def score_all(self, indices: Sequence[int]) -> Iterator[Answer]:
        return map(self.score, indices)

    def score_then_teach(self, index: int, spam: bool) -> Answer:
        """The label must not sway the answer."""
        answer = self.score(index)
        self.teach(index, spam)
        return answer
