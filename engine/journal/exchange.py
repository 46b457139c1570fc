"""The whole journal as JSON Lines, to back it up or move it. docs/storage.md defines the format."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from ..errors import DataError
from ..training.trainer import BATCH_BYTES, BATCH_LESSONS
from .database import Database, JournalError, Row
from .journal import PAGE, Journal, read_head
from .records import Lesson, Origin, Summary, Tally, Time, learned
from .writer import LESSON, Ledger, lesson_of

FORMAT = "spamctl-journal"
VERSION = 1
LESSONS = f"SELECT seq, relabel, {LESSON} FROM lessons JOIN texts USING (seq)"


class Record(Struct, frozen=True, tag_field="type"):
    """One line."""


class Start(Record, frozen=True, tag=FORMAT):
    version: int


class Taught(Record, frozen=True, tag="lesson"):
    identity: bytes
    spam: bool
    time: Time
    teacher: str
    origin: Origin
    verdict: bool | None
    message: bytes
    relabel: bool = False

    @property
    def lesson(self) -> Lesson:
        return Lesson(
            self.identity,
            self.message,
            self.spam,
            self.time,
            self.teacher,
            self.origin,
            self.verdict,
        )


class Held(Taught, frozen=True, tag="held"):
    """A lesson that waits for the admin."""


class Rebuild(Record, frozen=True, tag="rebuild"):
    recipe: str


class Forgotten(Record, frozen=True, tag="forgotten"):
    identity: bytes
    time: Time


class End(Record, frozen=True, tag="end"):
    records: int  # between the first line and this one
    tally: Tally


DECODER = msgspec.json.Decoder(Start | Taught | Held | Rebuild | Forgotten | End)


def export(journal: Journal) -> Iterator[bytes]:
    """The lines of the journal as it is at one moment, however long they take to write."""
    with journal.connected() as database, database.transaction(write=False):
        head = read_head(database)
        yield line(Start(VERSION))
        count = 0
        for record in _records(database, head.rebuild, head.recipe):
            count += 1
            yield line(record)
        yield line(End(count, head.tally))


def salvage(journal: Journal, lost: list[int]) -> Iterator[bytes]:
    """The lessons of a damaged journal that can still be read, each fetched by itself.

    The positions that cannot be read are added to `lost`.
    """
    head = journal.head()
    yield line(Start(VERSION))
    count = 0
    for seq in range(1, head.position + 1):
        try:
            with journal.connected() as database:
                rows = database.run(f"{LESSONS} WHERE seq = ?", [seq])
            lines = [line(_taught(Taught, row)) for row in rows]
        except JournalError:
            lost.append(seq)
            continue
        count += len(lines)
        yield from lines
    yield line(Rebuild(head.recipe))
    yield line(End(count + 1, Tally()))


def line(record: Record) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def _records(database: Database, rebuild: int, recipe: str) -> Iterator[Record]:
    lessons = f"{LESSONS} WHERE seq > ?"
    yield from _paged(database, Taught, f"{lessons} AND seq < {rebuild}", 0)
    yield Rebuild(recipe)
    yield from _paged(database, Taught, lessons, rebuild)
    yield from _paged(database, Held, f"SELECT name, 0, {LESSON} FROM held WHERE name > ?", "")
    for identity, time in database.run("SELECT identity, time FROM forgotten ORDER BY identity"):
        yield Forgotten(identity, time)


def _paged(database: Database, kind: type[Taught], query: str, after: object) -> Iterator[Taught]:
    seen = {after}
    while rows := database.run(f"{query} ORDER BY 1 LIMIT {PAGE}", [after]):
        if type(rows[-1][0]) is not type(after) or rows[-1][0] in seen:  # it would never end
            raise JournalError(f"the journal {database.name} is damaged: rows are out of order")
        yield from (_taught(kind, row) for row in rows)
        seen.add(after := rows[-1][0])


def _taught(kind: type[Taught], row: Row) -> Taught:
    one = lesson_of(row[2:])
    values = one.spam, one.time, one.teacher, one.origin, one.verdict, one.stored
    return kind(one.identity, *values, relabel=bool(row[1]))


def parse(name: str, lines: Iterable[bytes]) -> Iterator[Record]:
    """The records after the first. A file that is not whole is a DataError, at the latest last."""
    filled = (
        (n, text.removeprefix(b"\xef\xbb\xbf")) for n, text in enumerate(lines, 1) if text.strip()
    )
    try:
        start = msgspec.json.decode(next(filled, (0, b""))[1], type=Start)
    except (msgspec.DecodeError, UnicodeError):
        raise DataError(f"{name} was not written by spamctl export") from None
    if start.version != VERSION:
        raise DataError(f"{name} has format {start.version}; this release reads {VERSION}")
    for count, (number, text) in enumerate(filled):
        try:
            record = DECODER.decode(text)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise DataError(f"{name}, line {number}: {error}") from None
        if isinstance(record, End):
            if record.records != count or next(filled, None):
                raise DataError(f"{name}, line {number}: lines were added or lost after the export")
            yield record
            return
        yield record
    raise DataError(f"{name} is cut short: it has no end line")


def import_(journal: Journal, records: Iterable[Record]) -> Summary:
    """All or nothing. A journal without lessons becomes a copy, which gives the same scores.

    Any other takes them as lessons: where the two disagree about a message, the later word holds.
    """
    with journal.writing() as ledger:
        return (_merge if ledger.tally.total else _restore)(ledger, records)


def _restore(ledger: Ledger, records: Iterable[Record]) -> Summary:
    summary = Summary()
    in_force: dict[bytes, tuple[int, bool]] = {}
    for record in records:
        if type(record) is Taught:
            seq, spam = in_force.get(record.identity, (None, not record.spam))
            if spam == record.spam:
                summary["known"] += 1
                continue
            ledger.append(record.lesson, replacing=seq, relabel=record.relabel)
            in_force[record.identity] = ledger.position, record.spam
            summary["relabelled" if seq else "new"] += 1
        elif isinstance(record, Rebuild):
            ledger.recipe = record.recipe or ledger.recipe
            ledger.rebuild("import", prune=False)
        elif isinstance(record, End):
            ham, spams = ledger.tally.ham, ledger.tally.spam
            ledger.tally = msgspec.structs.replace(record.tally, ham=ham, spam=spams)
        else:
            _note(ledger, record, summary)
    return summary


def _merge(ledger: Ledger, records: Iterable[Record]) -> Summary:
    summary = Summary()
    batch: list[Lesson] = []
    size = 0
    for record in records:
        is_lesson = type(record) is Taught
        if type(record) is Taught:
            batch.append(record.lesson)
            size += len(record.message)
        if batch and (not is_lesson or len(batch) >= BATCH_LESSONS or size >= BATCH_BYTES):
            summary.update(ledger.add(batch, late=True, limited=False))
            batch, size = [], 0
        _note(ledger, record, summary)
    ledger.settle(learned(summary))
    return summary


def _note(ledger: Ledger, record: Record, summary: Summary) -> None:
    """Take over a record that the models do not depend on."""
    if isinstance(record, Held):
        ledger.hold(record.lesson)
        summary["held"] += 1
    elif isinstance(record, Forgotten):
        ledger.remember_forgotten({record.identity: record.time})
