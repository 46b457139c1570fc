"""Lessons by teacher or period: list them, and approve those that wait for the admin."""

from collections.abc import Iterator
from itertools import starmap

from msgspec import Struct

from ..journal import reports
from ..journal.journal import Journal
from ..journal.records import Lesson, Origin, Selection
from ..message import read
from .admission import admit
from .outcomes import Summary, learned

APPROVED_AT_ONCE = 500


class Listed(Struct, frozen=True):
    time: float
    label: str
    teacher: str
    origin: Origin
    sender: str
    subject: str
    identity: str
    standing: str  # `site`, `personal`, `held` or `inferred`


def listed(lesson: Lesson, standing: str) -> Listed:
    message = read(b"" if standing == "inferred" else lesson.stored)
    sender, subject = (message.header(n).decode(errors="replace") for n in (b"from", b"subject"))
    said = lesson.time, "spam" if lesson.spam else "ham", lesson.teacher, lesson.origin
    return Listed(*said, sender, subject, lesson.identity.hex(), standing)


def listing(
    journal: Journal, selection: Selection, held: bool, last: int, inferred: bool = False
) -> Iterator[Listed]:
    """The `last` lessons that stand, are held or are inferred, oldest first; all if `last` is 0."""
    with journal.connected() as database:
        if held:
            pairs = ((one, "held") for one in reports.held_lessons(database, selection, last))
            yield from starmap(listed, pairs)
        else:
            yield from starmap(listed, reports.lessons(database, selection, last, inferred))


def approve(journal: Journal, selection: Selection) -> Summary:
    """Append held lessons, but for those that a later decision has overtaken."""
    summary, more = Summary(), True
    while more:
        with journal.writing() as writer:
            lessons = writer.take_held(selection, APPROVED_AT_ONCE)
            summary += admit(writer, lessons, quotas=None, late=True)
            more = len(lessons) == APPROVED_AT_ONCE
            writer.settle(learned(summary), final=not more)
    return summary
