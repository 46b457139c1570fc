"""Take all of an export into the journal, or nothing: as a copy, or merged with what is there."""

from collections.abc import Iterable

from ..journal import reports
from ..journal.exchange import End, Erased, Held, Inferred, Rebuild, Record, Taught
from ..journal.journal import Journal
from ..journal.records import Forgotten, Lesson, login_of
from ..journal.writer import JournalWriter
from .admission import admit
from .outcomes import Outcome, Summary, learned
from .trainer import BATCH_BYTES, BATCH_LESSONS


def import_(journal: Journal, records: Iterable[Record], replace: bool = False) -> Summary:
    """A journal without lessons, or any with `replace`, becomes a copy that gives the same scores.

    Any other takes them as lessons: where the two disagree about a message, the later word holds.
    Either way, what this journal has forgotten since stays forgotten.
    """
    with journal.writing() as writer:
        if replace:
            writer.clear()
        return (_copy if reports.is_blank(writer.database) else _merge)(writer, records)


def _copy(writer: JournalWriter, records: Iterable[Record]) -> Summary:
    summary = Summary()
    site: dict[bytes, int] = {}  # the position of the site's lesson on each message
    seen: set[bytes] = set()
    may_be_forgotten = reports.has_forgotten(writer.database)
    has_rebuild = False
    for record in records:
        if isinstance(record, Taught):
            identity, lesson = record.identity, record.lesson
            if may_be_forgotten and _is_forgotten(writer, lesson):
                summary["overruled"] += 1
                continue
            seq = writer.append(lesson, record.standing, record.learned, record.relabel)
            if record.standing == "site":
                if identity in site:  # version 1 says so only by their order
                    writer.set_standing(site[identity], "withdrawn")
                site[identity] = seq
            if not record.learned:
                summary["known"] += 1
                continue
            summary["relabelled" if identity in seen else "new"] += 1
            seen.add(identity)
        elif isinstance(record, Inferred):
            if not (may_be_forgotten and _is_forgotten(writer, record.lesson)):
                writer.append(record.lesson, record.standing, learned=True, relabel=False)
        elif isinstance(record, Rebuild):
            if not writer.recipe:  # settings that this site has declared stay
                writer.recipe, writer.keep = record.recipe, record.keep
            writer.append_rebuild("import")
            has_rebuild = True
        elif isinstance(record, End):
            writer.tally = record.tally
            writer.recount()
            if summary["overruled"] or not has_rebuild:
                writer.choose_site_lessons()
                writer.rebuild("import")
        else:
            _take_over(writer, record, summary)
    return summary


def _merge(writer: JournalWriter, records: Iterable[Record]) -> Summary:
    summary = Summary()
    batch: list[Lesson] = []
    size = 0
    for record in records:
        if isinstance(record, Inferred):  # they reflect another's traffic, and would soon expire
            continue
        if isinstance(record, Taught) and record.standing != "withdrawn":
            batch.append(record.lesson)
            size += len(record.message)
        if not isinstance(record, Taught) or len(batch) >= BATCH_LESSONS or size >= BATCH_BYTES:
            summary += admit(writer, batch, quotas=None, late=True)
            batch, size = [], 0
        _take_over(writer, record, summary)
    writer.settle(learned(summary))
    return summary


def _take_over(writer: JournalWriter, record: Record, summary: Summary) -> None:
    """A record that the models do not depend on."""
    if isinstance(record, Held):
        summary[_hold(writer, record.lesson)] += 1
    elif isinstance(record, Erased):
        whose = record.whose.replace("\0", "")
        writer.mark_forgotten([Forgotten(record.identity, whose, record.since, record.time)])


def _hold(writer: JournalWriter, lesson: Lesson) -> Outcome:
    """Unless it has since been approved, discarded or forgotten, or its teacher has spoken."""
    login, (dossier,) = login_of(lesson.teacher), writer.dossiers([lesson.identity]).values()
    own = [other for other in dossier.lessons if other.login == login]
    if _is_forgotten(writer, lesson) or any(other.time >= lesson.time for other in own):
        return "overruled"
    writer.hold(lesson)
    return "held"


def _is_forgotten(writer: JournalWriter, lesson: Lesson) -> bool:
    (dossier,) = writer.dossiers([lesson.identity]).values()
    return dossier.has_forgotten(lesson)
