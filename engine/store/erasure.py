"""Take lessons back, and erase their text from the journal, its log, the spool and snapshots."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress

from .database import JournalError
from .journal import Journal
from .lesson import Lesson, Teacher
from .snapshot import Snapshot
from .trainer import collect


def identities_of(raws: Iterable[bytes], attached: bool = False) -> list[bytes]:
    """Those under which training would have filed these messages."""
    lessons = (one for raw in raws for one in Teacher("").lessons(raw, False, attached))
    return [lesson.identity for lesson in lessons if isinstance(lesson, Lesson)]


def erase(journal: Journal, identities: Sequence[bytes]) -> int:
    """Returns how many of the messages were known. Running it again finishes an erasure cut short."""
    folder = journal.folder
    folder.require_ours()
    collect(journal)  # that empties the spool, and brings its lessons within reach
    with journal.writing() as ledger:
        count = ledger.forget(list(dict.fromkeys(identities)))
    discard_snapshots(journal)
    try:
        with journal.connected() as database:
            database.scrub()
    except JournalError as error:
        raise JournalError(
            f"forgotten, but not yet erased from disk: {error}; run it again"
        ) from None
    return count


def discard_snapshots(journal: Journal) -> None:
    """Remove all that the latest rebuild supersedes. A compression model holds the text it learned."""
    token = journal.head().token
    for path in journal.folder.path.glob("*.snapshot*"):
        with suppress(OSError, ValueError), closing(Snapshot(path)) as file:
            if file.label.mark.token == token:
                continue
        path.unlink(missing_ok=True)
