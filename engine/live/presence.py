"""How a running daemon tells `status` where it is: a small file, locked for as long as it lives."""

import os
from contextlib import suppress

import msgspec
from msgspec import Struct

from ..journal.folder import Folder, lock

TROUBLE_LENGTH = 300
RECORD_BYTES = 2048  # rewritten in place, which works on a full disk too


class DaemonStatus(Struct, frozen=True):
    pid: int
    position: int
    token: str | None  # of the rebuild that its models follow; None while they are a stopgap
    trouble: str | None = None  # why it is not following the journal


class Presence:
    def __init__(self, folder: Folder) -> None:
        self._path = folder.path / f"{os.urandom(6).hex()}.daemon"
        self._descriptor: int | None = None
        self._last: DaemonStatus | None = None
        with suppress(OSError):
            self._descriptor = folder.create(self._path)
            lock(self._descriptor, wait=True)
        daemons(folder)

    def tell(self, position: int, token: str | None, trouble: str | None) -> None:
        said = trouble and trouble.encode(errors="replace").decode()[:TROUBLE_LENGTH]
        status = DaemonStatus(os.getpid(), position, token, said)
        if self._descriptor is not None and status != self._last:
            with suppress(OSError):
                os.pwrite(self._descriptor, msgspec.json.encode(status).ljust(RECORD_BYTES), 0)
                self._last = status

    def close(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                self._path.unlink()
            os.close(self._descriptor)


def daemons(folder: Folder) -> list[DaemonStatus]:
    """Those that follow this folder now. The files of dead ones are removed."""
    found = []
    for path in folder.path.glob("*.daemon"):
        with suppress(OSError, ValueError), open(path, "rb") as file:
            status = msgspec.json.decode(file.read(RECORD_BYTES), type=DaemonStatus)
            if lock(file.fileno()):
                path.unlink()
            else:
                found.append(status)
    return found
