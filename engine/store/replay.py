"""The scores of a live filter without any state: the same admission, journal writer and follower,
over a database in memory.

Read messages with `identify=True`: as in a live filter, a message taught twice counts once.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from ..engine import Engine
from ..journal.journal import read_entries, read_texts
from ..journal.records import Entry, Lesson
from ..journal.sqlite import InMemory
from ..journal.writer import JournalWriter
from ..live.follower import Follower
from ..message import Message
from ..training.admission import admit_each
from ..training.self_training import Answer, Observation, SelfTrainer
from ..verdict import Verdict
from .settings import Store

Reload = Callable[[], Message]

BATCH = 32  # lessons that are looked up at once
AT_HAND = 256  # messages held until they are learned; the rest are read again


class TextlessJournal:
    """In place of each lesson's text, it keeps the way to read it again."""

    def __init__(self, keep: int) -> None:
        self.writer = JournalWriter(InMemory())
        self.writer.keep = keep
        self.writer.database.run("BEGIN")  # or each statement would pay for a commit
        self.at_hand: dict[int, Message] = {}
        self._reloads: dict[int, Reload] = {}

    def entries(self, after: int, upto: int) -> list[Entry]:
        return read_entries(self.writer.database, after, upto)

    def messages(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Message | bytes]]:
        for entry in entries:
            if entry.basis:
                yield from read_texts(self.writer.database, [entry])
            else:
                message = self.at_hand.pop(entry.seq, None)
                yield entry, message or self._reloads[entry.seq]()

    def add(self, batch: Sequence[tuple[Message, bool, Reload]]) -> int:
        """Returns how many were news."""
        now, start = time.time(), self.writer.position
        lessons = [
            Lesson(m.identity, b"", spam, now, "", "admin", m.flagged) for m, spam, _ in batch
        ]
        outcomes = admit_each(self.writer, lessons, quotas=None)
        for outcome, (message, _, reload) in zip(outcomes, batch, strict=True):
            if outcome != "known":
                self._reloads[self.writer.position] = reload
                if len(self.at_hand) < AT_HAND:
                    self.at_hand[self.writer.position] = message
        return self.writer.position - start

    def drop_pruned(self) -> None:
        kept = (one.seq for one in self.entries(0, self.writer.position) if not one.basis)
        self._reloads = {seq: self._reloads[seq] for seq in kept}


class Replay:
    """`new_engine` makes an empty engine, at the start and for each rebuild.

    Learning is put off until a score is asked for, so a superseded rebuild costs nothing.
    """

    def __init__(self, new_engine: Callable[[], Engine], keep: int = Store().keep) -> None:
        self.rebuilds = 0  # how many have fallen due
        self._new_engine = new_engine
        self._journal = TextlessJournal(keep)
        self._follower: Follower | None = None
        self._rebuild = 0  # the position of the latest
        self._self_trainer = SelfTrainer()

    @property
    def engine(self) -> Engine:
        """The engine that has learned every lesson so far."""
        journal = self._journal
        if self._follower is None:
            self._follower = Follower.rebuild(self._new_engine(), journal, journal.writer.head)
        if self._follower.position < journal.writer.position:
            self._follower.advance(journal, journal.writer.head)
        journal.at_hand.clear()
        return self._follower.engine

    def classify(self, message: Message) -> Verdict:
        return self.engine.classify(message)

    def teach(self, message: Message, spam: bool, reload: Reload) -> None:
        """As `train-ham` or `train-spam` of one message. `reload` reads it again for a rebuild."""
        self.teach_all([(message, spam, reload)])

    def teach_all(self, lessons: Iterable[tuple[Message, bool, Reload]]) -> None:
        """As one training command with all these (message, spam, reload)."""
        remaining, added = iter(lessons), 0
        while batch := list(islice(remaining, BATCH)):
            added += self._journal.add(batch)
        self._journal.writer.settle(added)
        self._note_rebuild()

    def observe(self, message: Message) -> None:
        """Self-train on an incoming message, as the daemon does."""
        verdict = self.engine.classify(message, with_anchor=True)
        features, known = self.engine.features(message), self.engine.known
        self._record(self._self_trainer.observe(message, verdict, features, known))

    def answer(self, answer: Answer) -> None:
        """As when a logged-in user answers a message that has been observed."""
        self._record([answer])

    def _record(self, observations: list[Observation]) -> None:
        self._self_trainer.record(self._journal.writer, observations)
        self._note_rebuild()

    def _note_rebuild(self) -> None:
        if (latest := self._journal.writer.head.rebuild) != self._rebuild:
            self.rebuilds, self._rebuild, self._follower = self.rebuilds + 1, latest, None
            self._journal.drop_pruned()
