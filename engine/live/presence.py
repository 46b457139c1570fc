"""How a running daemon tells `status` where it is: a small file, locked for as long as it lives."""

import os
from contextlib import suppress

import msgspec
from msgspec import Struct

from ..journal.folder import Folder, lock

RECORD_BYTES = 256  # rewritten in place, which works on a full disk too


class Standing(Struct, frozen=True):
    pid: int
    position: int
    token: str


class Presence:
    def __init__(self, folder: Folder) -> None:
        self._path = folder.path / f"{os.urandom(6).hex()}.daemon"
        self._descriptor: int | None = None
        self._last: Standing | None = None
        with suppress(OSError):
            self._descriptor = folder.create(self._path)
            lock(self._descriptor, wait=True)
        daemons(folder)

    def tell(self, position: int, token: str) -> None:
        standing = Standing(os.getpid(), position, token)
        if self._descriptor is not None and standing != self._last:
            with suppress(OSError):
                os.pwrite(self._descriptor, msgspec.json.encode(standing).ljust(RECORD_BYTES), 0)
                self._last = standing

    def close(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                self._path.unlink()
            os.close(self._descriptor)


def daemons(folder: Folder) -> list[Standing]:
    """Those that follow this folder now. The files of dead ones are removed."""
    found = []
    for path in folder.path.glob("*.daemon"):
        with suppress(OSError, ValueError), open(path, "rb") as file:
            standing = msgspec.json.decode(file.read(RECORD_BYTES), type=Standing)
            if lock(file.fileno()):
                path.unlink()
            else:
                found.append(standing)
    return found
