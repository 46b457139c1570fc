"""The drop-only folder for lessons that cannot go straight into the journal.

Anyone who can reach it can add a file, but only the state's owner can list or read them. A file
is one line that names its format, then a MessagePack array of lessons. Its writer holds a lock on
it until it is complete, and its author and age are taken from the file system, not from its word.
"""

import os
import pwd
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec

from ..journal.folder import Folder, lock, opened_folder
from ..journal.journal import Journal
from ..journal.records import Lesson, Summary, learned
from ..journal.writer import DAY
from ..store.settings import Store
from .teacher import NAME_LENGTH

FORMAT = b"spamctl spool "
MAGIC = FORMAT + b"1\n"
FILE_BYTES = 64 << 20  # several times a trainer's largest batch
FILES_AT_ONCE = 200
CLOCK_LEEWAY = 60  # seconds by which a lesson may be older than its file
IDENTITY_BYTES = 64
RECEIPT_LIFE = 90 * DAY


def account_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def drop(folder: Folder, lessons: Sequence[Lesson]) -> None:
    """Queue lessons durably, or raise OSError and leave nothing."""
    path = folder.spool / f"{time.time_ns():020}-{os.urandom(12).hex()}"
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as file:
            lock(descriptor, wait=True)
            folder.hand_over(descriptor)
            os.fchmod(descriptor, 0o640)  # whatever the umask: the spool's group is the daemon's
            file.write(MAGIC + msgspec.msgpack.encode(lessons))
            file.flush()
            # A folder that cannot be read cannot be synced; file systems commit a new file's name
            # along with it, as Postfix's maildrop assumes too.
            os.fsync(descriptor)
    except BaseException:
        with suppress(OSError):
            path.unlink()
        raise


def waiting(folder: Folder) -> list[str]:
    """The names of the files, oldest first."""
    try:
        with os.scandir(folder.spool) as found:
            return sorted(one.name for one in found if not one.is_dir(follow_symlinks=False))
    except OSError:
        return []


def drain(journal: Journal, wait: bool = True) -> Iterator[None]:
    """Append what is queued, each file exactly once, pausing after each transaction.

    Without `wait`, another process that is already at it is left to finish. A spool that cannot be
    cleared is tried again by the next caller.
    """
    folder = journal.folder
    if not waiting(folder):
        return
    with (
        suppress(OSError),
        folder.locked("spool", wait) as alone,
        opened_folder(folder.spool) as spool,
    ):
        names = iter(waiting(folder) if alone else ())
        while batch := _next_batch(names, spool, folder, journal.settings):
            _append(journal, batch)
            for name in batch:
                os.unlink(name, dir_fd=spool)
            yield


def collect(journal: Journal, wait: bool = True) -> None:
    for _ in drain(journal, wait):
        pass


def _next_batch(
    names: Iterator[str], spool: int, folder: Folder, settings: Store
) -> dict[str, list[Lesson]]:
    batch, size = {}, 0
    for name in names:
        with suppress(OSError):  # unreadable files stay, and `status` counts them
            if (lessons := _read(name, spool, folder, settings)) is None:
                continue
            if not lessons:
                os.unlink(name, dir_fd=spool)
                continue
            batch[name] = lessons
            size += sum(len(lesson.stored) for lesson in lessons)
        if len(batch) >= FILES_AT_ONCE or size >= FILE_BYTES:
            break
    return batch


def _append(journal: Journal, batch: dict[str, list[Lesson]]) -> None:
    now = time.time()
    with journal.writing() as ledger:
        database = ledger.database
        done = database.run_in("SELECT name FROM receipts WHERE name IN ({})", list(batch))
        fresh = [name for name in batch if (name,) not in done]
        for name in fresh:
            ledger.settle(learned(Summary(ledger.add(batch[name], late=True))))
        database.insert("receipts", [(name, now) for name in fresh])
        if int.from_bytes(os.urandom(1)) == 0:  # now and then: it reads the whole table
            database.run("DELETE FROM receipts WHERE time < ?", [now - RECEIPT_LIFE])


def _read(name: str, spool: int, folder: Folder, settings: Store) -> list[Lesson] | None:
    """A file's lessons: none if it is rubbish, and None if it must be left for later."""
    status = os.stat(name, dir_fd=spool, follow_symlinks=False)
    if not (stat.S_ISREG(status.st_mode) and name.isascii()):
        return []
    with _opened(name, spool) as descriptor:
        if not lock(descriptor):
            return None
        status = os.fstat(descriptor)
        if status.st_size > FILE_BYTES or status.st_nlink != 1:
            return []
        data = os.pread(descriptor, status.st_size, 0)
    if not data:  # its writer may be about to lock it
        return [] if status.st_ctime < time.time() - CLOCK_LEEWAY else None
    if not data.startswith(MAGIC):
        return None if data.startswith(FORMAT) and b"\n" in data[:32] else []  # a later release's
    try:
        lessons = msgspec.msgpack.decode(memoryview(data)[len(MAGIC) :], type=list[Lesson])
    except (msgspec.DecodeError, UnicodeError):  # its writer died, and so acknowledged nothing
        return []
    is_admin = status.st_uid in (0, os.stat(folder.path).st_uid)
    return [
        _vouched(lesson, status, is_admin, settings)
        for lesson in lessons
        if len(lesson.identity) <= IDENTITY_BYTES
    ]


def _vouched(lesson: Lesson, status: os.stat_result, is_admin: bool, settings: Store) -> Lesson:
    """The lesson, with no more claimed for it than its file bears out."""
    teacher, origin, when = (
        lesson.teacher.replace("\0", "")[:NAME_LENGTH],
        lesson.origin,
        lesson.time,
    )
    if not is_admin:
        account = account_name(status.st_uid)
        origin = "client" if origin == "admin" else origin
        teacher = teacher if account in settings.mail_accounts else account
        if not status.st_ctime - CLOCK_LEEWAY < when < status.st_ctime + 1:
            when = status.st_ctime
    return msgspec.structs.replace(lesson, teacher=teacher, origin=origin, time=when)


@contextmanager
def _opened(name: str, spool: int) -> Iterator[int]:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=spool)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
