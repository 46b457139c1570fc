"""The daemon's thread that follows the journal, so that nothing on the mail path waits for it.

It collects the spool, learns new lessons, has rebuilds done and saves snapshots. Whatever fails
is logged once and tried again, while the models at hand go on scoring.
"""

import threading
from contextlib import suppress
from time import monotonic, sleep

from ..errors import SpamctlError
from ..journal.database import JournalError
from ..journal.records import Head
from ..training.spool import drain
from .erasure import discard_snapshots
from .follower import Follower, Mark
from .loader import Builder, log, recipe_of
from .presence import Presence
from .rebuilder import Rebuilder

POLL = 0.1  # seconds
RETRY = 0.5  # seconds after the journal failed
REBUILD_RETRY = 30.0  # seconds after anything else did
SMALL = 300  # lessons that are rebuilt here in less time than a process takes to start
STOPGAP = 100  # the longest backlog that old models learn while they wait to be replaced
SAVE_LESSONS = 1_000
SAVE_SOON = 5.0  # seconds between snapshots after a rebuild or SAVE_LESSONS lessons
SAVE_AFTER = 300.0  # seconds between snapshots otherwise
STOP_WAIT = 3.0  # seconds


class StoppedError(Exception):
    """Ends a long job early, because the daemon is stopping."""


class Keeper:
    """`follower` is always the one to score with. `builder` is the thread's alone once started."""

    def __init__(self, builder: Builder, follower: Follower) -> None:
        self.follower = follower
        self.trouble: str | None = None  # why it is not following, if it is not
        self._end = follower.mark.position  # of the journal, when last seen
        self._builder = self._wanted = builder
        self._recipe = builder.recipe  # that of `follower`
        self._declared = False
        self._rebuilder: Rebuilder | None = None
        self._rebuilding = ""  # the token that it was started for
        self._tidied = follower.mark.token
        self._saved_at = monotonic() - SAVE_SOON
        self._rebuild_after = 0.0
        self._presence = Presence(builder.journal.folder)
        self._presence.tell(follower.mark.position, follower.mark.token)
        self._stopping = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name="follower", daemon=True)
        self._thread.start()

    @property
    def lag(self) -> int:
        """Journal entries that the models in use have yet to take in; a rebuild is one."""
        mark = self.follower.mark
        return max(self._end - mark.position, 0 if mark.token else 1)

    def wake(self) -> None:
        self._wake.set()

    def reconfigure(self, builder: Builder) -> None:
        self._wanted = builder
        self.follower.engine.scoring = builder.scoring
        self.wake()

    def stop(self) -> None:
        """A thread that is stuck on a dead database is left behind."""
        self._stopping = True
        self.wake()
        self._thread.join(STOP_WAIT)

    def _run(self) -> None:
        while not self._stopping:
            self._wake.clear()
            pause = POLL
            try:
                self._step()
                if monotonic() >= self._rebuild_after:
                    self._note(None)
            except StoppedError:
                break
            except Exception as error:
                self._note(error)
                pause = RETRY
            self._presence.tell(self.follower.mark.position, self.follower.mark.token)
            self._wake.wait(pause)
        self._stop_rebuilder()
        if self.trouble is None:
            self._save(at_once=True)
        self._builder.journal.close()
        self._presence.close()

    def _step(self) -> None:
        if self._wanted is not self._builder:
            self._adopt_settings()
        journal = self._builder.journal
        # Following comes before writing, which a locked journal or a full disk would hold up.
        self._follow()
        if not self._declared:
            journal.declare(self._builder.recipe)
            self._declared = True
        for _ in drain(journal):
            self._follow()

    def _adopt_settings(self) -> None:
        old, new = self._builder, self._wanted
        old.journal.close()
        if (new.recipe, new.journal.settings) != (old.recipe, old.journal.settings):
            self._stop_rebuilder()
        if new.recipe == old.recipe:
            new.saved = old.saved
        self._builder, self._declared, self._rebuild_after = new, False, 0.0
        self.follower.engine.scoring = new.scoring

    def _follow(self) -> None:
        builder, journal = self._builder, self._builder.journal
        head = journal.head()
        self._end = head.position
        if self._recipe == builder.recipe and not self.follower.mark.is_astray(journal, head):
            self._stop_rebuilder()
            self._learn(head)
            self._save()
            if self._tidied != head.token and builder.saved and builder.saved.token == head.token:
                discard_snapshots(journal)  # the rebuild may be for a `forget` on another server
                self._tidied = head.token
        else:
            # These models are only a stopgap now. A bulk of one class would skew them.
            self.follower.mark = Mark("", self.follower.mark.position)
            if self.lag <= STOPGAP:
                self._learn(head)
            self.follower.mark = Mark("", head.position)
            if monotonic() >= self._rebuild_after:
                self._replace(head)

    def _learn(self, head: Head) -> None:
        if self.follower.mark.position < head.position:
            for _ in self.follower.steps(self._builder.journal, head):
                self._breathe()

    def _replace(self, head: Head) -> None:
        """Take the next step towards new models."""
        try:
            follower = self._rebuilt(head)
        except (JournalError, StoppedError):
            raise
        except Exception:
            self._rebuild_after = monotonic() + REBUILD_RETRY
            raise
        if follower:
            # Catch up first, so that no lesson that was in use goes out of use.
            for _ in follower.steps(self._builder.journal, self._builder.journal.head()):
                self._breathe()
            follower.engine.scoring = self._wanted.scoring
            self.follower, self._recipe = follower, self._builder.recipe
            log.info(
                "rebuilt the models from %d lessons", follower.engine.ham + follower.engine.spam
            )

    def _rebuilt(self, head: Head) -> Follower | None:
        builder = self._builder
        running = self._rebuilder and self._rebuilder.is_running
        if follower := builder.load(head):  # from that process, or from a command that was quicker
            self._stop_rebuilder()
            return follower
        if running:
            return None
        tried = self._rebuilder is not None and self._rebuilding == head.token
        self._stop_rebuilder()
        if (recipe := recipe_of(builder.learning)) != builder.recipe:  # a rule file was edited
            builder.recipe, self._declared = recipe, False
            return None
        if head.tally.total > SMALL and not tried:
            with suppress(OSError):
                self._rebuilder, self._rebuilding = Rebuilder(builder), head.token
                return None
        # If the other process left no snapshot, as on a full disk, it has to be done here.
        return builder.rebuild(lambda *_: self._breathe())

    def _save(self, at_once: bool = False) -> None:
        mark, saved = self.follower.mark, self._builder.saved
        if mark == saved or not mark.token or self._recipe != self._builder.recipe:
            return
        last = saved.position if saved and saved.token == mark.token else None
        pressing = last is None or mark.position - last >= SAVE_LESSONS
        if at_once or monotonic() - self._saved_at >= (SAVE_SOON if pressing else SAVE_AFTER):
            self._builder.save(self.follower)
            self._saved_at = monotonic()

    def _breathe(self) -> None:
        """Let any thread that has mail to score go first."""
        if self._stopping:
            raise StoppedError
        sleep(0)

    def _stop_rebuilder(self) -> None:
        if self._rebuilder:
            self._rebuilder.stop()
            self._rebuilder = None

    def _note(self, error: Exception | None) -> None:
        if error and self.trouble != str(error):
            expected = isinstance(error, SpamctlError | OSError)
            log.error("%s; scoring goes on", error, exc_info=None if expected else error)
        elif self.trouble and not error:
            log.info("following the journal again")
        self.trouble = str(error) if error else None
