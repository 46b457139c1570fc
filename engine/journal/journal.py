"""The journal of lessons and rebuilds, as its readers see it. `Ledger` changes it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from ..message import Message, read
from ..store.settings import Store
from .database import Database, JournalError, connect
from .folder import Folder
from .records import Entry, Head, Tally
from .writer import ENTRY, Ledger, entry

PAGE = 64  # messages fetched at once
TALLY = msgspec.json.Decoder(Tally)


class Journal:
    """For one thread at a time. It connects on first use, and again after a failure."""

    def __init__(self, folder: Folder, settings: Store) -> None:
        self.folder = folder
        self.settings = settings
        self._database: Database | None = None

    @contextmanager
    def connected(self) -> Iterator[Database]:
        if self._database is None:
            self._database = connect(self.folder, self.settings)
        try:
            yield self._database
        except JournalError:
            self.close()
            raise

    def close(self) -> None:
        database, self._database = self._database, None
        if database:
            database.close()

    def head(self) -> Head:
        if self._database and self._database.is_replaced():
            self.close()
        with self.connected() as database:
            return read_head(database)

    def entries(self, after: int, upto: int) -> list[Entry]:
        with self.connected() as database:
            query = f"SELECT {ENTRY} FROM lessons WHERE seq > ? AND seq <= ? ORDER BY seq"
            return list(map(entry, database.run(query, (after, upto))))

    def messages(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Message]]:
        return ((one, read(stored)) for one, stored in self.texts(entries))

    def texts(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes]]:
        """A page at a time: a long read would keep erased text in the write-ahead log."""
        for start in range(0, len(entries), PAGE):
            page = entries[start : start + PAGE]
            with self.connected() as database:
                query = "SELECT seq, stored FROM texts WHERE seq IN ({})"
                texts: dict[int, object] = dict(database.run_in(query, [one.seq for one in page]))
            for one in page:
                if isinstance(stored := texts.get(one.seq), bytes):
                    yield one, stored

    @contextmanager
    def writing(self) -> Iterator[Ledger]:
        """One transaction, durable on leaving."""
        self.head()  # reconnects if the file has been replaced
        with self.connected() as database, database.transaction():
            ledger = Ledger(database, read_head(database), self.settings)
            yield ledger
            ledger.finish()

    def declare(self, recipe: str) -> None:
        """Append a rebuild if the model version, settings or rules are not those of the last."""
        if self.head().recipe != recipe:
            with self.writing() as ledger:
                ledger.declare(recipe)


def read_head(database: Database) -> Head:
    rows = database.run("SELECT version, position, rebuild, token, recipe, tally FROM head")
    database.known_version(rows)  # another server may have migrated it meanwhile
    try:
        ((_, position, rebuild, token, recipe, tally),) = rows
        return Head(int(position), int(rebuild), token, recipe, TALLY.decode(tally))
    except (ValueError, TypeError):
        raise JournalError(f"the journal {database.name} is damaged: bad head") from None
