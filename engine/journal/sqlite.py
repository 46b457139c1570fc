"""The journal in one SQLite file, with a write-ahead log so that readers never wait."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from . import schema
from .database import LOCK_WAIT, Database, JournalError, Row
from .folder import Folder, opened_folder

PAGE_BYTES = 16 << 10
LOG_BYTES = 64 << 20  # what the write-ahead log shrinks back to
SCRUB_WAIT = 60.0  # seconds that erasing waits for readers, such as an export, to finish


class Sqlite(Database):
    BEGIN_READ = "BEGIN"
    BEGIN_WRITE = "BEGIN IMMEDIATE"

    def __init__(self, folder: Folder) -> None:
        self.name = str(folder.journal)
        self._folder = folder
        with self._translated():
            if not folder.journal.exists():
                self._create()
            self._inode = folder.journal.stat().st_ino
            self._connection = sqlite3.connect(
                f"{folder.journal.as_uri()}?mode=rw",
                LOCK_WAIT,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            self._connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
                f"PRAGMA journal_size_limit = {LOG_BYTES}"
            )

    def run(self, statement: str, parameters: Sequence[object] = ()) -> list[Row]:
        with self._translated():
            return self._connection.execute(statement, parameters).fetchall()

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        places = ",".join("?" * len(schema.TABLES[table]))
        with self._translated():
            self._connection.executemany(f"INSERT INTO {table} VALUES ({places})", rows)

    def back_up(self, version: int) -> None:
        # The connection that holds the write lock cannot be the source.
        with (
            self._translated(),
            self._new_file(self._folder.path / f"journal-v{version}.backup") as copy,
            closing(sqlite3.connect(self.name)) as source,
        ):
            source.backup(copy)

    def scrub(self) -> None:
        self.run(f"PRAGMA busy_timeout = {SCRUB_WAIT * 1000:.0f}")
        try:
            # `secure_delete` misses the old copies that a row leaves as it moves between pages.
            self.run("VACUUM")
            if self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                raise JournalError(f"another program is still reading {self.name}")
        finally:
            self.run(f"PRAGMA busy_timeout = {LOCK_WAIT * 1000:.0f}")

    def size(self) -> int:
        return int(self.run("PRAGMA page_count")[0][0] * self.run("PRAGMA page_size")[0][0])

    def close(self) -> None:
        self._connection.close()

    def is_replaced(self) -> bool:
        try:
            return self._folder.journal.stat().st_ino != self._inode
        except OSError:
            return True

    def _create(self) -> None:
        """A journal appears whole or not at all, so one without tables is a damaged one."""
        with self._folder.locked("journal"):
            if self._folder.journal.exists():
                return
            import sqlite_utils

            for leftover in ("-wal", "-shm"):  # SQLite would apply an old log to the new file
                Path(self.name + leftover).unlink(missing_ok=True)
            with self._new_file(self._folder.journal) as connection:
                connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
                database = sqlite_utils.Database(connection, execute_plugins=False)
                for table, columns in schema.TABLES.items():
                    database.create_table(table, dict(columns), pk=next(iter(columns)))
                database.executescript(";".join([*schema.INDEXES, schema.first_head()]))
                database.enable_wal()

    @contextmanager
    def _new_file(self, path: Path) -> Iterator[sqlite3.Connection]:
        draft = path.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        descriptor = self._folder.create(draft)
        try:
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
                yield connection
            os.fsync(descriptor)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise
        finally:
            os.close(descriptor)
        draft.rename(path)
        with opened_folder(path.parent.resolve()) as parent:
            os.fsync(parent)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise JournalError(f"cannot use the journal {self.name}: {reason}") from None
