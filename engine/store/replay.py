"""The follower over a journal in memory: the scores of a live filter, without touching any state.

Read messages with `identify=True`: as in a live filter, a message taught twice counts once.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ..engine import Engine
from ..journal import schedule
from ..journal.records import Entry, Head, Tally
from ..live.follower import Follower
from ..message import Message
from ..verdict import Verdict
from .settings import Store

Reload = Callable[[], Message]

AT_HAND = 256  # messages held until they are learned; the rest are read again


class MemoryLog:
    """Keeps of each lesson only the way to read it again."""

    def __init__(self, keep: int) -> None:
        self.at_hand: dict[int, Message] = {}
        self.rebuilds = 0
        self._keep = keep
        self._position = self._rebuild = 0
        self._tally = Tally()
        self._lessons: dict[int, tuple[Entry, Reload]] = {}
        self._in_force: dict[bytes, Entry] = {}

    def head(self) -> Head:
        return Head(self._position, self._rebuild, str(self._rebuild), "", self._tally)

    def entries(self, after: int, upto: int) -> list[Entry]:
        found = map(self._lessons.get, range(after + 1, upto + 1))
        return [lesson[0] for lesson in found if lesson]

    def messages(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Message]]:
        for entry in entries:
            message = self.at_hand.pop(entry.seq, None)
            yield entry, message or self._lessons[entry.seq][1]()

    def add(self, message: Message, spam: bool, reload: Reload) -> bool:
        """Whether it was news."""
        old = self._in_force.get(message.identity)
        if old and old.spam == spam:
            return False
        self._position += 1
        entry = Entry(self._position, spam, relabel=bool(old), corrected=bool(old))
        self._in_force[message.identity] = entry
        self._lessons[entry.seq] = entry, reload
        self._tally = schedule.taught(self._tally, spam, entry.relabel)
        if len(self.at_hand) < AT_HAND:
            self.at_hand[entry.seq] = message
        return True

    def settle(self, added: int) -> None:
        """End a command that added so many lessons."""
        if not schedule.is_due(self._tally, added, self._keep):
            return
        entries = sorted(self._in_force.values(), key=lambda entry: entry.seq)
        pruned = {entry.seq for entry in schedule.surplus(entries, self._keep)}
        self._in_force = {key: e for key, e in self._in_force.items() if e.seq not in pruned}
        self._lessons = {entry.seq: self._lessons[entry.seq] for entry in self._in_force.values()}
        spam = sum(entry.spam for entry in self._in_force.values())
        self._tally = schedule.rebuilt(self._tally, len(self._in_force) - spam, spam)
        self._position = self._rebuild = self._position + 1
        self.rebuilds += 1


class Replay:
    """`new_engine` makes an empty engine, at the start and for each rebuild.

    Learning is put off until a score is asked for, so a superseded rebuild costs nothing.
    """

    def __init__(self, new_engine: Callable[[], Engine], keep: int = Store().keep) -> None:
        self._new_engine = new_engine
        self._log = MemoryLog(keep)
        self._follower: Follower | None = None

    @property
    def engine(self) -> Engine:
        """The engine that has learned every lesson so far."""
        head = self._log.head()
        if self._follower is None or self._follower.mark.token != head.token:
            self._follower = None  # frees the old models before the new ones are made
            self._follower = Follower.rebuild(self._new_engine(), self._log, head)
        if self._follower.mark.position < head.position:
            self._follower.advance(self._log, head)
        self._log.at_hand.clear()
        return self._follower.engine

    @property
    def rebuilds(self) -> int:
        """How many have fallen due."""
        return self._log.rebuilds

    def classify(self, message: Message) -> Verdict:
        return self.engine.classify(message)

    def teach(self, message: Message, spam: bool, reload: Reload) -> None:
        """As `train-ham` or `train-spam` of one message. `reload` reads it again for a rebuild."""
        self.teach_all([(message, spam, reload)])

    def teach_all(self, lessons: Iterable[tuple[Message, bool, Reload]]) -> None:
        """As one training command with all these (message, spam, reload)."""
        if added := sum(self._log.add(*lesson) for lesson in lessons):
            self._log.settle(added)
