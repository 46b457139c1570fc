"""Keep an engine equal to a journal: the latest rebuild's lessons interleaved, then the rest.

What the models learn only grows, except in the step that appends a rebuild. So whatever a follower
reads is right for as long as the rebuild that it started from is still the latest.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Protocol, Self

from ..engine import Engine
from ..journal.records import Entry, Head
from ..journal.schedule import rebuild_order
from ..message import Message
from ..verdict import InferredLesson
from .mark import Mark

RELABEL_ROUNDS = 6  # times that a relabel is taught at most
RELABEL_MARGIN = 2.3  # ln odds for its label that are enough: just over the default threshold


class LessonSource(Protocol):
    """What a follower reads of a journal."""

    def entries(self, after: int, upto: int) -> list[Entry]:
        """The lessons in a range of positions, in order."""

    def messages(self, entries: Sequence[Entry]) -> Iterable[tuple[Entry, Message | bytes]]:
        """Their messages or features, in the order asked, but for any that have been erased."""


class Follower:
    """An engine, and how far it has followed the journal.

    Without a `mark` it is a stopgap: it scores and learns, but equals no state of the journal.
    """

    def __init__(self, engine: Engine, mark: Mark | None = None) -> None:
        self.engine = engine
        self.mark = mark
        self.position = mark.position if mark else 0

    @classmethod
    def rebuild(cls, engine: Engine, source: LessonSource, head: Head) -> Self:
        """Teach an empty engine what the latest rebuild keeps."""
        if kept := rebuild_order([one for one in source.entries(0, head.rebuild) if one.learned]):
            engine.learn_batch(starmap(as_lesson, source.messages(kept)))
        return cls(engine, Mark(head.token, head.rebuild))

    def leads_to(self, source: LessonSource, head: Head) -> bool:
        """Whether newer lessons alone bring it to `head`, without a rebuild."""
        return self.mark is not None and leads_to(self.mark, source, head)

    def steps(self, source: LessonSource, head: Head) -> Iterator[None]:
        """Learn the lessons up to `head` on-line, pausing after each."""
        entries = source.entries(self.position, head.position)
        for entry, message in source.messages([one for one in entries if one.learned]):
            if isinstance(message, bytes):
                self.engine.learn_inferred(message, entry.spam, entry.basis or "verdict")
            elif entry.relabel:
                self._relabel(message, entry.spam)
            else:
                self.engine.learn(message, entry.spam)
            self._reach(entry)
            yield
        if entries and not entries[-1].learned:
            self._reach(entries[-1])

    def advance(self, source: LessonSource, head: Head) -> None:
        for _ in self.steps(source, head):
            pass

    def _reach(self, entry: Entry) -> None:
        self.position = entry.seq
        self.mark = self.mark and Mark(self.mark.token, entry.seq, entry.time)

    def _relabel(self, message: Message, spam: bool) -> None:
        """A model cannot unlearn, so until the rebuild the new label must outweigh the old."""
        engine = self.engine
        moved = 1 if spam else -1
        counts = max(0, engine.ham - moved), max(0, engine.spam + moved)
        for _ in range(RELABEL_ROUNDS):
            engine.learn(message, spam)
            engine.ham, engine.spam = counts
            opinion = engine.model.judge(message)
            margin = moved * opinion.log_odds - spam * opinion.caution
            if opinion.taught == spam or margin >= RELABEL_MARGIN:
                break


def as_lesson(entry: Entry, message: Message | bytes) -> tuple[Message, bool] | InferredLesson:
    if isinstance(message, bytes):
        return InferredLesson(message, entry.spam, entry.basis or "verdict")
    return message, entry.spam


def leads_to(mark: Mark, source: LessonSource, head: Head) -> bool:
    if mark.token != head.token or mark.position > head.position:
        return False
    if mark.position == head.rebuild:
        return True
    last = source.entries(mark.position - 1, mark.position)
    return bool(last) and last[0].time == mark.time
