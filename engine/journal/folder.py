"""The state folder: what lies where, and who may reach it.

Other users may pass through the folder to the spool, and nothing else. What root creates in a
folder that belongs to another user is given to that user, so `sudo spamctl` never locks the
daemon out.
"""

import fcntl
import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import CannotCreateError

FOLDER_MODE = 0o711
# Sticky, so that none can remove another's file; set-group-id, so that the daemon can read each.
SPOOL_MODE = 0o3733
PRIVATE = 0o600


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.journal = self.path / "journal.db"
        self.spool = self.path / "spool"
        self.set_aside = self.path / "set-aside"
        self.cache = self.path / "cache"
        self._known = self.path / "known-journal"

    @property
    def is_ours(self) -> bool:
        """False for a user who may only drop lessons in the spool."""
        try:
            return (
                os.access(self.path, os.R_OK | os.W_OK) or self.path.stat().st_uid == os.geteuid()
            )
        except OSError:
            return False

    @property
    def is_absent(self) -> bool:
        try:
            self.path.lstat()
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return False

    def snapshot(self, method: str) -> Path:
        return self.path / f"{method}.snapshot"

    def has_known(self, journal: str) -> bool:
        """Whether this is the journal that was last used with the folder."""
        try:
            return self._known.read_bytes() == journal.encode()
        except OSError:
            return False

    def remember(self, journal: str) -> None:
        if not self.has_known(journal):
            with suppress(OSError), open(self.create(self._known, os.O_TRUNC), "wb") as file:
                file.write(journal.encode())

    def prepare(self) -> None:
        """Create whatever folders are missing."""
        try:
            if not self.path.is_dir():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.make(self.path, FOLDER_MODE)
        except OSError as error:
            raise CannotCreateError(
                f"cannot create the state folder {self.path}: {error.strerror}"
            ) from None
        with suppress(OSError):  # scoring needs neither, and training says what it lacks
            self.make(self.spool, SPOOL_MODE)
            self.make(self.cache, 0o700)
            # After a `chown` of the user alone, the owner could not read what others drop.
            spool, groups = self.spool.stat(), (os.getegid(), *os.getgroups())
            if 0 != spool.st_uid == os.geteuid() and spool.st_gid not in groups:
                os.chown(self.spool, -1, os.getegid())

    def require_ours(self, create: bool = False) -> None:
        """Without `create`, a folder that does not exist is left so."""
        if not create and self.is_absent:
            return
        self.prepare()
        if not self.is_ours:
            raise CannotCreateError(
                f"the state folder {self.path} is closed to this user: run as its owner or as root"
            )

    def create(self, path: Path, flags: int = os.O_EXCL) -> int:
        """A descriptor of a new private file."""
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | flags, PRIVATE)
        self.hand_over(descriptor)
        return descriptor

    def owner(self) -> tuple[int, int] | None:
        """The user and group to whom root must give what it creates here, if any."""
        if os.geteuid() != 0 or (status := os.stat(self.path)).st_uid == 0:
            return None
        try:
            return status.st_uid, pwd.getpwuid(status.st_uid).pw_gid
        except KeyError:
            return status.st_uid, status.st_gid

    def hand_over(self, descriptor: int) -> None:
        if owner := self.owner():
            os.fchown(descriptor, *owner)

    def hand_over_cache(self) -> None:
        """The rule compiler writes there by itself."""
        with suppress(OSError), opened_folder(self.cache) as cache:
            if owner := self.owner():
                for name in os.listdir(cache):
                    os.chown(name, *owner, dir_fd=cache, follow_symlinks=False)

    @contextmanager
    def locked(self, name: str, wait: bool = True) -> Iterator[bool]:
        """Hold a lock that dies with its process. False if another has it and `wait` is off."""
        try:
            descriptor = self.create(self.path / f"{name}.lock", flags=0)
        except OSError:  # where not even this can be written, there is nothing to guard
            yield True
            return
        try:
            yield lock(descriptor, wait)
        finally:
            os.close(descriptor)

    def make(self, path: Path, mode: int) -> None:
        """Create a folder, unless it is there."""
        try:
            path.mkdir(0o700)
        except FileExistsError:
            if path.is_dir():
                return
            raise
        with opened_folder(path) as descriptor:
            self.hand_over(descriptor)
            os.fchmod(descriptor, mode)


@contextmanager
def opened_folder(path: Path) -> Iterator[int]:
    """Never through a link: the folder's owner could lead root anywhere with one."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def lock(descriptor: int, wait: bool = False) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True
