"""Get models that match the journal with the least work: from a snapshot, where one serves."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from ..engine import Engine, new_model
from ..journal.journal import Journal
from ..journal.records import Entry, Head
from ..journal.schema import JournalError
from ..message import Message
from ..settings import Scoring
from . import snapshot
from .follower import Follower, leads_to
from .mark import Mark
from .recipe import Recipe
from .snapshot import Snapshot

log = logging.getLogger("spamctl.store")

ReportProgress = Callable[[int, int], None]  # lessons learned, of how many

STALE = 100  # lessons that are quicker to replay at each start than to save
RESTARTS = 3  # of a rebuild that newer ones keep superseding; then it is seen through
CHECK_EVERY = 250  # lessons
READ_AHEAD = 500  # lessons that are worth a second process


class SupersededError(Exception):
    """A newer rebuild has been appended."""


class WatchedJournal:
    """A journal being learned from, which reports progress and gives up once `token` is superseded.

    `fork` lets it read ahead in a second process.
    """

    def __init__(
        self, journal: Journal, token: str | None, report: ReportProgress | None, fork: bool
    ) -> None:
        self.entries = journal.entries
        self._journal, self._token, self._report, self._fork = journal, token, report, fork

    def messages(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Message | bytes]]:
        lessons = self._journal.messages(entries)
        if self._fork and len(entries) >= READ_AHEAD:
            from .readahead import read_ahead

            lessons = read_ahead(self._journal.texts(entries))
        for done, lesson in enumerate(lessons, 1):
            if done % CHECK_EVERY == 0:
                if self._token and self._journal.head().token != self._token:
                    raise SupersededError
                if self._report:
                    self._report(done, len(entries))
            yield lesson


class ModelLoader:
    """Makes, loads and saves the models of one recipe.

    `copy` is as in `Snapshot.state`. `fork` lets it use a second process, if this has no threads.
    """

    def __init__(
        self, journal: Journal, recipe: Recipe, scoring: Scoring, copy: bool, fork: bool = False
    ) -> None:
        self.journal = journal
        self.recipe = recipe
        self.scoring = scoring
        self.saved: Mark | None = None  # that of the snapshot last loaded or saved
        self._copy, self._fork = copy, fork
        self._rejected: set[tuple[int, int]] = set()  # a damaged snapshot is read only once
        self._folder, self._method = journal.folder, recipe.learning.method
        # Whoever tries other settings than the site's must not overwrite the daemon's snapshot.
        self._site_path = self._folder.snapshot(self._method)
        self._guest_path = self._folder.snapshot(f"{self._method}-guest")

    def new_engine(self) -> Engine:
        cache = self._folder.cache if self._folder.path.is_dir() else None
        engine = Engine(new_model(self.recipe.learning, cache, self.recipe.rules), self.scoring)
        self._folder.hand_over_cache()
        return engine

    def load(self, head: Head | None = None) -> Follower | None:
        """A snapshot's models, if they are sound, of this recipe, and lead to any `head`."""
        follower = self._load(self._site_path, head) or self._load(self._guest_path, head)
        self.saved = follower.mark if follower else self.saved
        return follower

    def restore(self, file: Snapshot) -> Follower:
        """Raises OSError or ValueError if the snapshot is damaged or of another recipe."""
        if file.label.recipe != self.recipe.text:
            raise ValueError("it was made with other settings")
        state = file.state(self._copy)
        follower = Follower(self.new_engine(), file.label.mark)
        follower.engine.restore(state)
        return follower

    def current(self, report: ReportProgress | None = None) -> Follower:
        """Models at the journal's end, saved if the snapshot was STALE."""
        follower = self.load(self.journal.head())
        if follower is None:
            # Whoever else is rebuilding will leave a snapshot: wait for that instead.
            with self._folder.locked(self._method):
                if (follower := self.load(self.journal.head())) is None:
                    follower = self.rebuild(report)
                    self._write(follower)
                    return follower
        start = follower.position
        follower.advance(
            WatchedJournal(self.journal, None, report, self._fork), self.journal.head()
        )
        if follower.position - start >= STALE:
            self.save(follower)
        return follower

    def rebuild(self, report: ReportProgress | None = None) -> Follower:
        """Models from the journal alone. If rebuilds keep coming, they may be superseded."""
        attempt = 0
        while True:
            attempt += 1
            head = self.journal.head()
            token = head.token if attempt <= RESTARTS else None
            watched = WatchedJournal(self.journal, token, report, self._fork)
            with suppress(SupersededError):
                follower = Follower.rebuild(self.new_engine(), watched, head)
                follower.advance(watched, head)
                return follower

    def save(self, follower: Follower, wait: bool = False) -> None:
        """Call it from the teaching thread. Without `wait` it yields to anyone else at the job."""
        with self._folder.locked(self._method, wait) as alone:
            if alone:
                self._write(follower)

    def _load(self, path: Path, head: Head | None) -> Follower | None:
        version = 0, 0
        try:
            status = path.stat()
            if (version := (status.st_ino, status.st_mtime_ns)) in self._rejected:
                return None
            with closing(Snapshot(path)) as file:
                mark = file.label.mark
                if file.label.recipe != self.recipe.text or (head and mark.token != head.token):
                    return None
                # The snapshot may be newer than `head`.
                if head and not leads_to(mark, self.journal, self.journal.head()):
                    return None
                return self.restore(file)
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            log.warning("ignoring the snapshot %s: %s", path, error)
            self._rejected.add(version)
            return None

    def _write(self, follower: Follower) -> None:
        """Models of a superseded rebuild are never left on disk: they may hold forgotten text."""
        mark, path = follower.mark, self._site_path
        try:
            if mark and mark.position and (head := self.journal.head()).token == mark.token:
                path = self._guest_path if self.recipe.competes_with(head.recipe) else path
                snapshot.write(self._folder, path, self.recipe.text, mark, follower.engine.state())
                self.saved = mark
                if self.journal.head().token != mark.token:
                    path.unlink(missing_ok=True)
        except (OSError, JournalError) as error:
            log.warning("cannot save the snapshot %s: %s", path, error)
