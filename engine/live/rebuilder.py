"""A rebuild in a process of its own, at the lowest priority, which leaves a snapshot.

It shares no interpreter lock with the daemon, and its memory goes when it ends. The job arrives
on standard input, where no password shows in a process list; when that closes, the process ends.
"""

import math
import os
import subprocess
import sys
import threading
from contextlib import suppress

import msgspec
from msgspec import Struct

from ..errors import SpamctlError
from ..journal.folder import Folder
from ..journal.journal import Journal
from ..settings import Learning, Scoring
from ..store.settings import Store
from .loader import Builder


class Job(Struct, frozen=True):
    state: bytes
    learning: Learning
    store: Store


class Rebuilder:
    def __init__(self, builder: Builder) -> None:
        journal = builder.journal
        job = Job(os.fsencode(journal.folder.path), builder.learning, journal.settings)
        command = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
        assert self._process.stdin
        self._input = self._process.stdin
        with suppress(BrokenPipeError):
            self._input.write(msgspec.json.encode(job) + b"\n")

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._input.close()


def end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def main() -> int:
    os.nice(19)
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=Job)
    threading.Thread(target=end_with_parent, daemon=True).start()
    journal = Journal(Folder(os.fsdecode(job.state)), job.store)
    try:
        builder = Builder(journal, job.learning, Scoring(), copy=False)
        # It takes no lock until the end: on a busy machine, a command would wait on it for ever.
        # Superseded models would not be saved, so it starts over as often as it must.
        builder.save(builder.rebuild(restarts=math.inf), wait=True)
    except SpamctlError as error:  # the daemon meets the same trouble, and reports it
        return error.status
    except KeyboardInterrupt:
        return 1
    finally:
        journal.close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
