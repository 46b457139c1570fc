"""Lessons by teacher or period: list them, and decide on those that wait for the admin."""

import time
from collections.abc import Iterator

from msgspec import Struct

from ..journal.journal import PAGE, Journal
from ..journal.records import Lesson, Origin, Summary, learned
from ..journal.writer import LESSON, Ledger, lesson_of
from ..message import read

APPROVED_AT_ONCE = 500


class Selection(Struct, frozen=True):
    teacher: str | None = None
    since: float | None = None
    until: float | None = None  # not included

    def where(self) -> tuple[str, list[object]]:
        """A condition and its parameters."""
        tests = {"teacher = ?": self.teacher, "time >= ?": self.since, "time < ?": self.until}
        given = {test: value for test, value in tests.items() if value is not None}
        return " AND ".join(given) or "1 = 1", list(given.values())


class Listed(Struct, frozen=True):
    time: float
    label: str
    teacher: str
    origin: Origin
    sender: str
    subject: str
    identity: str


def listed(lesson: Lesson) -> Listed:
    message = read(lesson.stored)
    sender, subject = (message.header(n).decode(errors="replace") for n in (b"from", b"subject"))
    label = "spam" if lesson.spam else "ham"
    identity = lesson.identity.hex()
    return Listed(lesson.time, label, lesson.teacher, lesson.origin, sender, subject, identity)


def listing(journal: Journal, selection: Selection, held: bool, last: int) -> Iterator[Listed]:
    """The `last` lessons in force, or held, oldest first; all of them if `last` is 0."""
    where, values = selection.where()
    if held:
        keys = f"SELECT name FROM held WHERE {where} ORDER BY time, name"
        rows = f"SELECT {LESSON} FROM held WHERE name IN ({{}}) ORDER BY time, name"
    else:
        keys = f"SELECT seq FROM lessons WHERE {where} AND replaced = 0 ORDER BY seq"
        rows = (
            f"SELECT {LESSON} FROM lessons JOIN texts USING (seq) WHERE seq IN ({{}}) ORDER BY seq"
        )
    with journal.connected() as database:
        chosen = [key for (key,) in database.run(keys, values)[-last:]]
        for start in range(0, len(chosen), PAGE):
            for row in database.run_in(rows, chosen[start : start + PAGE]):
                yield listed(lesson_of(row))


def approve(journal: Journal, selection: Selection) -> Summary:
    """Append held lessons, but for those that a later decision has overtaken."""
    where, values = selection.where()
    query = f"SELECT name, {LESSON} FROM held WHERE {where} ORDER BY time LIMIT {APPROVED_AT_ONCE}"
    summary, more = Summary(), True
    while more:
        with journal.writing() as ledger:
            rows = ledger.database.run(query, values)
            ledger.database.run_in("DELETE FROM held WHERE name IN ({})", [row[0] for row in rows])
            summary.update(ledger.add([lesson_of(r[1:]) for r in rows], late=True, limited=False))
            more = len(rows) == APPROVED_AT_ONCE
            ledger.settle(learned(summary), final=not more)
    return summary


def discard(ledger: Ledger, selection: Selection) -> int:
    """Drop held lessons, for good: no sweep brings them back."""
    where, values = selection.where()
    rows = ledger.database.run(f"DELETE FROM held WHERE {where} RETURNING identity", values)
    ledger.remember_forgotten({identity: time.time() for (identity,) in rows})
    return len(rows)
