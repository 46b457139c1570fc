"""A rebuild in a process of its own, at the lowest priority.

It shares no interpreter lock with the daemon, and its memory goes when it ends. The job arrives
on standard input, where no password shows in a process list; when that closes, the process ends.
It leaves the usual snapshot. Models that a newer rebuild has superseded are still better than the
daemon's, but must not lie on disk: those go to standard output, which is a file without a name.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path

from ..errors import SpamctlError
from ..journal.folder import Folder
from ..journal.journal import Journal
from ..journal.schema import JournalError
from ..settings import Scoring
from . import snapshot
from .follower import Follower
from .loader import ModelLoader
from .recipe import Recipe


class RebuildProcess:
    def __init__(self, loader: ModelLoader) -> None:
        """Raises OSError if it cannot be started."""
        self._loader, journal = loader, loader.journal
        self._output = tempfile.TemporaryFile(dir=journal.folder.path)  # noqa: SIM115
        command = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=self._output)
        assert self._process.stdin
        self._input = self._process.stdin
        with suppress(BrokenPipeError):
            pickle.dump((journal.folder.path, journal.postgres, loader.recipe), self._input)
            self._input.flush()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def result(self) -> Follower | None:
        """Once it has ended: the models that it did not save, if any. Raises its JournalError."""
        descriptor = self._output.fileno()
        if self._process.returncode == JournalError.status:
            raise JournalError(os.pread(descriptor, 1000, 0).decode(errors="replace"))
        with suppress(OSError, ValueError), closing(snapshot.Snapshot(os.dup(descriptor))) as file:
            return self._loader.restore(file)
        return None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._input.close()
        self._output.close()


def end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def rebuild(state: Path, postgres: str, recipe: Recipe) -> None:
    with closing(Journal(Folder(state), postgres)) as journal:
        loader = ModelLoader(journal, recipe, Scoring(), copy=False)
        # It takes no lock until the end: on a busy machine, a command would wait on it for ever.
        follower = loader.rebuild()
        loader.save(follower, wait=True)
        if follower.mark and not (loader.saved and follower.leads_to(journal, journal.head())):
            snapshot.dump(sys.stdout.buffer, recipe.text, follower.mark, follower.engine.state())


def main() -> int:
    os.nice(19)
    job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        rebuild(*job)
    except SpamctlError as error:  # the daemon reports it
        print(error, end="")
        return error.status
    except (KeyboardInterrupt, OSError):
        os._exit(1)  # on a full disk, even the last flush of standard output would fail
    return 0


if __name__ == "__main__":
    sys.exit(main())
