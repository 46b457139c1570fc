"""Take lessons back, and erase their text from the journal, its log, the spool and snapshots."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress

from ..journal.database import JournalError
from ..journal.journal import Journal
from ..journal.records import Lesson
from ..journal.writer import Ledger
from ..training.review import Selection, discard
from ..training.spool import collect
from ..training.teacher import Teacher
from .snapshot import Snapshot


def identities_of(raws: Iterable[bytes], attached: bool = False) -> list[bytes]:
    """Those under which training would have filed these messages."""
    lessons = (one for raw in raws for one in Teacher("").lessons(raw, False, attached))
    return [lesson.identity for lesson in lessons if isinstance(lesson, Lesson)]


def erase(journal: Journal, which: Sequence[bytes] | Selection) -> int:
    """Forget messages by identity, or a selection of lessons. Returns how many were known.

    Running it again finishes an erasure that was cut short.
    """
    journal.folder.require_ours()
    collect(journal)  # that empties the spool, and brings its lessons within reach
    with journal.writing() as ledger:
        if isinstance(which, Selection):
            count = _forget_selection(ledger, which)
        else:
            count = ledger.forget(list(dict.fromkeys(which)))
    discard_snapshots(journal)
    try:
        with journal.connected() as database:
            database.scrub()
    except JournalError as error:
        raise JournalError(f"forgotten, but still on disk: {error}; run it again") from None
    return count


def _forget_selection(ledger: Ledger, selection: Selection) -> int:
    """What others have taught about the same messages since then stays."""
    where, values = selection.where()
    rows = ledger.database.run(f"SELECT identity, replaced FROM lessons WHERE {where}", values)
    held = discard(ledger, selection)
    in_force = ledger.forget([identity for identity, replaced in rows if not replaced])
    if rows and not in_force:
        ledger.rebuild("forget")
    return held + len({identity for identity, _ in rows})


def discard_snapshots(journal: Journal) -> None:
    """Remove those that a rebuild supersedes: a compression model holds the text it learned."""
    token = journal.head().token
    for path in journal.folder.path.glob("*.snapshot*"):
        with suppress(OSError, ValueError), closing(Snapshot(path)) as file:
            if file.label.mark.token == token:
                continue
        path.unlink(missing_ok=True)
