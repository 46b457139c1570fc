"""The little that the journal asks of a database. Statements take `?` for a parameter."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from ..errors import TemporaryError
from ..store.settings import Store
from . import schema
from .folder import Folder

Row = tuple[Any, ...]

LOCK_WAIT = 5.0  # seconds that a writer waits for another, before its lesson goes to the spool
LIST_LENGTH = 500  # values in one IN list


class JournalError(TemporaryError):
    """The journal cannot be used now: it is locked, damaged, out of reach or out of space."""


class Database(ABC):
    """One connection, for one thread at a time. Any failure is a JournalError."""

    name: str  # where it is, without credentials
    BEGIN_READ: str
    BEGIN_WRITE: str

    @abstractmethod
    def run(self, statement: str, parameters: Sequence[object] = ()) -> list[Row]: ...

    @abstractmethod
    def insert(self, table: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def back_up(self, version: int) -> None:
        """Keep a copy of the journal as it is. Called with the write lock held."""

    @abstractmethod
    def scrub(self) -> None:
        """Clear what was deleted out of free space and logs."""

    @abstractmethod
    def size(self) -> int:
        """Bytes on disk."""

    @abstractmethod
    def close(self) -> None: ...

    def is_replaced(self) -> bool:
        """Whether a new connection would reach another journal than this one does."""
        return False

    def run_in(self, statement: str, values: Sequence[object]) -> list[Row]:
        """Run a statement that has `IN ({})` for any number of values."""
        rows = []
        for start in range(0, len(values), LIST_LENGTH):
            some = values[start : start + LIST_LENGTH]
            rows += self.run(statement.format(",".join("?" * len(some))), some)
        return rows

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """Writers take turns, and are durable on leaving. A reader sees one moment."""
        try:
            self.run(self.BEGIN_WRITE if write else self.BEGIN_READ)
            yield
            self.run("COMMIT")
        except BaseException:
            with suppress(JournalError):
                self.run("ROLLBACK")
            raise

    def migrate(self) -> None:
        if self._version() == schema.VERSION:
            return
        with self.transaction():
            if (version := self._version()) != schema.VERSION:
                statements = schema.migration(version)
                self.back_up(version)
                for statement in statements:
                    self.run(statement)

    def _version(self) -> int:
        return self.known_version(self.run("SELECT version FROM head"))

    def known_version(self, heads: list[Row]) -> int:
        """From the head's first column. A server that is not yet upgraded scores, and spools."""
        if len(heads) != 1 or not isinstance(version := heads[0][0], int) or version < 1:
            raise JournalError(f"the journal {self.name} is damaged: bad head")
        if version > schema.VERSION:
            raise JournalError(
                f"the journal {self.name} has format {version}, from a later release: upgrade"
            )
        return version


def connect(folder: Folder, settings: Store) -> Database:
    """Open the journal's database, creating or migrating its tables if need be."""
    database: Database
    if settings.postgres:
        from .postgres import Postgres

        database = Postgres(settings.postgres)
    else:
        from .sqlite import Sqlite

        database = Sqlite(folder)
    try:
        database.migrate()
    except BaseException:
        database.close()
        raise
    return database
