"""What self-training remembers of passing mail: the latest messages, and whom users wrote to.

No model depends on these tables, and they are not exported. They hold no text of any message.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import astuple

from .database import Database
from .records import Selection

RECENT = 20_000  # messages that can still be answered
CONTACTS = 200_000
PAGE = 2_000  # contacts read at once


class Recent(Struct, frozen=True, gc=False):
    key: int  # a hash of its Message-ID
    identity: bytes
    addresses: bytes  # hashes of those that an answer would go to
    features: bytes
    time: float


class Contact(Struct, frozen=True, gc=False):
    key: int  # a hash, made by `training.contacts`
    login: str
    time: float


def add(database: Database, table: str, rows: Sequence[Recent | Contact]) -> None:
    """Append to `recent` or `contacts` in a write transaction. The oldest rows make room."""
    if rows:
        last = database.run(f"SELECT max(seq) FROM {table}")[0][0] or 0
        database.insert(table, [(seq, *astuple(row)) for seq, row in enumerate(rows, last + 1)])
        most = RECENT if table == "recent" else CONTACTS
        database.run(f"DELETE FROM {table} WHERE seq <= ?", [last + len(rows) - most])


def recent(database: Database, key: int) -> Recent | None:
    """None unless just one message had this Message-ID: anyone can put another's on their own."""
    query = "SELECT key, identity, addresses, features, time FROM recent WHERE key = ? LIMIT 1"
    others = "SELECT 1 FROM recent WHERE key = ? AND identity <> ? LIMIT 1"
    found = [Recent(*row) for row in database.run(query, [key])]
    return found[0] if found and not database.run(others, [key, found[0].identity]) else None


def contacts(database: Database, after: int) -> list[tuple[int, int]]:
    """The next page of (seq, key)."""
    query = f"SELECT seq, key FROM contacts WHERE seq > ? ORDER BY seq LIMIT {PAGE}"
    return database.run(query, [after])


def erase_messages(database: Database, identities: Sequence[bytes]) -> None:
    database.run_in("DELETE FROM recent WHERE identity IN ({})", identities)


def erase_selection(database: Database, selection: Selection) -> bool:
    """Returns whether any contact was erased."""
    where, values = selection.where()
    if selection.teacher is None:  # mail that nobody has answered is nobody's
        database.run(f"DELETE FROM recent WHERE {where}", values)
    return bool(database.run(f"DELETE FROM contacts WHERE {where} RETURNING seq", values))
