"""Get models that match the journal with the least work: from the snapshot, where it serves."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress

import msgspec

from ..engine import MODEL_VERSION, Engine, new_model
from ..journal.database import JournalError
from ..journal.journal import Journal
from ..journal.records import Entry, Head
from ..message import Message
from ..rules.sources import digest, read_sources
from ..settings import Learning, Scoring
from . import snapshot
from .follower import Follower, Mark

log = logging.getLogger("spamctl.store")

Report = Callable[[int, int], None]  # lessons learned, of how many

STALE = 100  # lessons that are quicker to replay at each start than to save
RESTARTS = 3  # of a rebuild that newer ones keep superseding; then it is seen through
CHECK_EVERY = 250  # lessons
READ_AHEAD = 500  # lessons that are worth a second process


def recipe_of(learning: Learning) -> str:
    """All that models depend on besides the lessons. Rule files count by content, not by path."""
    settings = msgspec.structs.asdict(learning)
    rules = digest(read_sources(settings.pop("bundled_rules"), settings.pop("rule_files")))
    return msgspec.json.encode(
        {"model_version": MODEL_VERSION, **settings, "rules": rules}, order="sorted"
    ).decode()


class SupersededError(Exception):
    """A newer rebuild has been appended."""


class WatchedLog:
    """A journal being rebuilt from, which reports progress and gives up once it is superseded."""

    def __init__(self, builder: "Builder", token: str | None, report: Report | None) -> None:
        self.head, self.entries = builder.journal.head, builder.journal.entries
        self._builder, self._token, self._report = builder, token, report

    def messages(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Message]]:
        for done, lesson in enumerate(self._builder.messages(entries), 1):
            if done % CHECK_EVERY == 0:
                if self._token and self.head().token != self._token:
                    raise SupersededError
                if self._report:
                    self._report(done, len(entries))
            yield lesson


class Builder:
    """Makes, loads and saves the models of one recipe.

    `copy` is as in `Snapshot.state`. `fork` lets it use a second process, if this has no threads.
    """

    def __init__(
        self, journal: Journal, learning: Learning, scoring: Scoring, copy: bool, fork: bool = False
    ) -> None:
        self.journal = journal
        self.learning = learning
        self.scoring = scoring
        self.copy = copy
        self.recipe = recipe_of(learning)
        self.saved: Mark | None = None  # that of the snapshot last loaded or saved
        self._fork = fork
        self._rejected: tuple[int, int] | None = None  # a damaged snapshot is read only once
        self._folder = journal.folder
        self._path = journal.folder.snapshot(learning.method)

    def new_engine(self) -> Engine:
        engine = Engine(new_model(self.learning, self._folder.cache), self.scoring)
        self._folder.hand_over_cache()
        return engine

    def messages(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Message]]:
        if self._fork and len(entries) >= READ_AHEAD:
            from .readahead import read_ahead

            return read_ahead(self.journal.texts(entries))
        return self.journal.messages(entries)

    def load(self, head: Head | None = None) -> Follower | None:
        """The snapshot's models, if they are sound, of this recipe, and lead to any `head`."""
        version = None
        try:
            status = self._path.stat()
            if (version := (status.st_ino, status.st_mtime_ns)) == self._rejected:
                return None
            with closing(snapshot.Snapshot(self._path)) as file:
                mark = file.label.mark
                if file.label.recipe != self.recipe or (head and mark.token != head.token):
                    return None
                if head and mark.is_astray(self.journal, self.journal.head()):
                    return None
                state = file.state(self.copy)
            follower = Follower(self.new_engine(), mark)
            follower.engine.restore(state)
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            log.warning("ignoring the snapshot %s: %s", self._path, error)
            self._rejected = version
            return None
        self.saved = mark
        return follower

    def current(self, report: Report | None = None, stale: int = STALE) -> Follower:
        """Models at the journal's end, saved if the snapshot was `stale` lessons behind or more."""
        follower = self.load(self.journal.head())
        if follower is None:
            # Whoever else is rebuilding will leave a snapshot: wait for that instead.
            with self._folder.locked(self.learning.method):
                if (follower := self.load(self.journal.head())) is None:
                    follower = self.rebuild(report)
                    self._write(follower)
                    return follower
        start = follower.mark.position
        follower.advance(WatchedLog(self, None, report), self.journal.head())
        if follower.mark.position - start >= stale:
            self.save(follower)
        return follower

    def rebuild(self, report: Report | None = None, restarts: float = RESTARTS) -> Follower:
        """Models from the journal alone."""
        attempt = 0
        while True:
            attempt += 1
            head = self.journal.head()
            watched = WatchedLog(self, head.token if attempt <= restarts else None, report)
            with suppress(SupersededError):
                follower = Follower.rebuild(self.new_engine(), watched, head)
                follower.advance(watched, head)
                return follower

    def save(self, follower: Follower, wait: bool = False) -> None:
        """Call it from the teaching thread. Without `wait` it yields to anyone else at the job."""
        with self._folder.locked(self.learning.method, wait) as alone:
            if alone:
                self._write(follower)

    def _write(self, follower: Follower) -> None:
        """Models of a superseded rebuild are never left on disk: they may hold forgotten text."""
        mark = follower.mark
        try:
            if mark.position and self.journal.head().token == mark.token:
                state = follower.engine.state()
                snapshot.write(self._folder, self._path, self.recipe, mark, state)
                self.saved = mark
                if self.journal.head().token != mark.token:
                    self._path.unlink(missing_ok=True)
        except (OSError, JournalError) as error:
            log.warning("cannot save the snapshot %s: %s", self._path, error)
