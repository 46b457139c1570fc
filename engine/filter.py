"""The Python API: a filter over a state folder, which it may share with daemons and commands.

with Filter("/var/lib/spamctl") as spam_filter:
    spam_filter.train(raw, spam=True)
    print(spam_filter.classify(raw).score)
"""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Self

from .engine import Engine
from .journal.database import JournalError
from .journal.folder import Folder
from .journal.journal import Journal
from .journal.records import Summary
from .live.follower import Follower, Mark
from .live.loader import Builder, Report, log
from .message import Message, read
from .settings import Learning, Scoring
from .store.settings import Store
from .training.spool import collect
from .training.trainer import Trainer, teacher_for
from .verdict import Verdict

if TYPE_CHECKING:
    from .live.updater import Keeper


class Filter:
    """Any threads may use it at once. Models are loaded when they are first needed.

    It sees its own lessons at once, and those of others after `refresh`, or all the time after
    `follow`. A `guest` tries other settings on the same lessons without recording them in the
    journal, so that no daemon rebuilds. `brief` maps the snapshot instead of copying it: quicker
    to start and slower to score. `fork` speeds up rebuilds with a second process, and is only for
    a program without threads.
    """

    def __init__(
        self,
        state: str | os.PathLike[str],
        learning: Learning | None = None,
        scoring: Scoring | None = None,
        store: Store | None = None,
        *,
        guest: bool = False,
        brief: bool = False,
        fork: bool = False,
    ) -> None:
        self._folder = Folder(state)
        self._learning, self._scoring = learning or Learning(), scoring or Scoring()
        self._journal = Journal(self._folder, store or Store())
        self._guest, self._brief, self._fork = guest, brief, fork
        self._follower: Follower | None = None
        self._keeper: Keeper | None = None
        self._outdated = False
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def engine(self) -> Engine:
        """The models in use. A rebuild replaces the object, so ask again for each message."""
        return self._current().engine

    @property
    def position(self) -> int:
        """The last journal entry that the models in use have taken in."""
        return self._current().mark.position

    @property
    def lag(self) -> int:
        """While following: the entries still to be taken in, at least 1 until a rebuild is done."""
        return self._keeper.lag if self._keeper else 0

    @property
    def trouble(self) -> str | None:
        """While following: why the journal cannot be followed just now, if it cannot."""
        return self._keeper.trouble if self._keeper else None

    def classify(self, message: bytes | Message, with_rules: bool = False) -> Verdict:
        """`with_rules` names the rules hit even where the score did not need them."""
        message = message if isinstance(message, Message) else read(message)
        return self.engine.classify(message, with_rules)

    def train(self, raw: bytes, spam: bool, *, user: str | None = None) -> Summary:
        """Teach one message. It is durable on return, in the journal or else in the spool."""
        return self.train_all([(raw, spam)], user=user)

    def train_all(
        self, labelled: Iterable[tuple[bytes, bool]], *, user: str | None = None
    ) -> Summary:
        """Teach many (raw, spam) pairs. A `user`'s lessons are subject to the daily limit."""
        teacher = teacher_for(user)
        lessons = chain.from_iterable(teacher.lessons(raw, bool(spam)) for raw, spam in labelled)
        with self._lock:
            try:
                return Trainer(self._journal).teach(lessons)
            finally:
                self._changed()

    def forget(self, *raws: bytes) -> int:
        """Erase what was learned from these messages. Returns how many were known."""
        from .live.erasure import erase, identities_of

        with self._lock:
            try:
                return erase(self._journal, identities_of(raws))
            finally:
                self._changed()

    def refresh(self, report: Report | None = None) -> None:
        """Take in every lesson up to now. A rebuild tells `report` (learned, total) as it goes.

        If the journal fails, the models at hand or in the snapshot go on serving, with a warning
        in the log; JournalError is raised only if there are none.
        """
        with self._lock:
            if self._keeper:
                self._keeper.wake()
                return
            self._folder.require_ours()
            builder = self._builder(self._journal, self._fork)
            try:
                self._catch_up(builder, report)
            except JournalError as error:
                self._follower = self._follower or builder.load()
                if self._follower is None:
                    raise
                log.warning(
                    "%s; scoring with the lessons up to %d", error, self._follower.mark.position
                )
            self._outdated = False

    def follow(self) -> None:
        """Start a thread that takes in lessons as they come, and rebuilds off the mail path.

        It returns once there are models to score with: empty ones, if journal and snapshot fail.
        """
        from .live.updater import SMALL, Keeper

        with self._lock:
            if self._keeper:
                return
            self._folder.require_ours()
            builder = self._builder(Journal(self._folder, self._journal.settings))
            follower = None
            with suppress(JournalError):  # the thread will report it
                self._write_pending(builder)
                head = builder.journal.head()
                # Outdated models serve at once, where new ones would keep mail waiting.
                if head.tally.total > SMALL and (follower := builder.load()):
                    if not follower.mark.is_astray(builder.journal, head):
                        follower.advance(builder.journal, head)
                else:
                    follower = builder.current()
            follower = follower or builder.load() or Follower(builder.new_engine(), Mark("", 0))
            self._keeper, self._follower = Keeper(builder, follower), None

    def reconfigure(self, learning: Learning, scoring: Scoring, store: Store) -> None:
        """Change the settings and read the rule files again. After a ConfigError nothing has.

        While following, the old models serve until those of the new settings are ready.
        """
        with self._lock:
            journal = Journal(self._folder, store)
            builder = Builder(journal, learning, scoring, copy=not self._brief)
            builder.new_engine()
            self._journal.close()
            self._learning, self._scoring = learning, scoring
            self._journal, self._follower = Journal(self._folder, store), None
            if self._keeper:
                self._keeper.reconfigure(builder)

    def close(self) -> None:
        """Stop following, and let go of the journal. The models in memory can still score."""
        with self._lock:
            if keeper := self._keeper:
                keeper.stop()
                self._follower, self._keeper = keeper.follower, None
            self._journal.close()

    def _current(self) -> Follower:
        while True:
            if keeper := self._keeper:
                return keeper.follower
            if (follower := self._follower) and not self._outdated:
                return follower
            self.refresh()

    def _builder(self, journal: Journal, fork: bool = False) -> Builder:
        return Builder(journal, self._learning, self._scoring, not self._brief, fork)

    def _catch_up(self, builder: Builder, report: Report | None) -> None:
        self._write_pending(builder)
        head = self._journal.head()
        if self._follower and not self._follower.mark.is_astray(self._journal, head):
            self._follower.advance(self._journal, head)
        else:
            self._follower = builder.current(report)

    def _write_pending(self, builder: Builder) -> None:
        """Append a change of settings and whatever is queued, if the journal takes writes."""
        try:
            if not self._guest and builder.journal.head().recipe != builder.recipe:
                builder.new_engine()  # bad settings must not be recorded
                builder.journal.declare(builder.recipe)
            collect(builder.journal)
        except JournalError:
            builder.journal.head()  # if it can still be read, scoring goes ahead

    def _changed(self) -> None:
        self._outdated = True
        if self._keeper:
            self._keeper.wake()
