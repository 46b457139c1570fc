"""Keep an engine equal to a journal: the latest rebuild's lessons interleaved, then the rest.

A journal only grows, except in the step that appends a rebuild. So whatever a follower reads is
right for as long as the rebuild that it started from is still the latest.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, Self

from msgspec import Struct

from ..journal.records import Entry, Head
from ..journal.schedule import interleave
from ..message import Message

if TYPE_CHECKING:  # training reads the head, and loads nothing of the models
    from ..engine import Engine

RELABEL_ROUNDS = 6  # times that a relabel is taught at most
RELABEL_MARGIN = 2.3  # ln odds for its label that are enough: just over the default threshold


class Mark(Struct, frozen=True):
    """How far an engine has followed a journal."""

    token: str
    position: int
    time: float = 0.0  # of the lesson there, which tells a journal from an older copy of itself

    def is_astray(self, log: "Log", head: Head) -> bool:
        """Whether newer lessons alone do not lead from here to `head`: it takes a rebuild."""
        if self.token != head.token or self.position > head.position:
            return True
        if self.position == head.rebuild:
            return False
        last = log.entries(self.position - 1, self.position)
        return not last or last[0].time != self.time


class Log(Protocol):
    """What a follower reads of a journal."""

    def head(self) -> Head: ...

    def entries(self, after: int, upto: int) -> list[Entry]:
        """The lessons in a range of positions, in order."""

    def messages(self, entries: Sequence[Entry]) -> Iterable[tuple[Entry, Message]]:
        """Their messages, in the order asked, but for any that have been erased since."""


class Follower:
    def __init__(self, engine: "Engine", mark: Mark) -> None:
        self.engine = engine
        self.mark = mark

    @classmethod
    def rebuild(cls, engine: "Engine", log: Log, head: Head) -> Self:
        """Teach an empty engine what the latest rebuild keeps."""
        if kept := interleave(log.entries(0, head.rebuild)):
            engine.learn_batch((message, entry.spam) for entry, message in log.messages(kept))
        return cls(engine, Mark(head.token, head.rebuild))

    def steps(self, log: Log, head: Head) -> Iterator[None]:
        """Learn the lessons up to `head` on-line, pausing after each."""
        for entry, message in log.messages(log.entries(self.mark.position, head.position)):
            if entry.relabel:
                self._relabel(message, entry.spam)
            else:
                self.engine.learn(message, entry.spam)
            self.mark = Mark(self.mark.token, entry.seq, entry.time)
            yield

    def advance(self, log: Log, head: Head) -> None:
        for _ in self.steps(log, head):
            pass

    def _relabel(self, message: Message, spam: bool) -> None:
        """A model cannot unlearn, so until the rebuild the new label must outweigh the old."""
        engine = self.engine
        moved = 1 if spam else -1
        counts = max(0, engine.ham - moved), max(0, engine.spam + moved)
        for _ in range(RELABEL_ROUNDS):
            engine.learn(message, spam)
            engine.ham, engine.spam = counts
            opinion = engine.model.judge(message)
            if moved * opinion.log_odds - spam * opinion.caution >= RELABEL_MARGIN:
                break
