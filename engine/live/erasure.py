"""Take lessons back, and erase their text from the journal, its log, the spool and snapshots."""

from collections.abc import Sequence
from contextlib import closing, suppress

from ..journal.journal import Journal
from ..journal.records import Selection
from ..journal.schema import JournalError
from .snapshot import Snapshot


def erase(journal: Journal, which: Sequence[bytes] | Selection, only_inferred: bool = False) -> int:
    """Forget messages by identity, or a selection of lessons. Returns how many were known.

    Collect the spool first, to bring its lessons within reach. Running it again finishes an
    erasure that was cut short.
    """
    journal.verify()  # the snapshots must stay if no rebuild could replace them
    with journal.writing() as writer:
        if isinstance(which, Selection):
            count = writer.forget_selection(which, only_inferred)
        else:
            count = writer.forget(list(dict.fromkeys(which)))
    discard_snapshots(journal)
    scrub(journal)
    return count


def discard(journal: Journal, selection: Selection) -> int:
    """Erase held lessons, and give their space back. Returns their number."""
    with journal.writing() as writer:
        count = writer.discard(selection)
    scrub(journal)
    return count


def scrub(journal: Journal) -> None:
    try:
        with journal.connected() as database:
            database.scrub()
    except JournalError as error:
        raise JournalError(f"deleted, but still on disk: {error}; run it again") from None


def discard_snapshots(journal: Journal) -> None:
    """Remove those that a rebuild supersedes: a compression model holds the text it learned."""
    token = journal.head().token
    for path in journal.folder.path.glob("*.snapshot*"):
        with suppress(OSError, ValueError), closing(Snapshot(path)) as file:
            if file.label.mark.token == token:
                continue
        path.unlink(missing_ok=True)
