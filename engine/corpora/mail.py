"""One message as a reader found it."""

from msgspec import Struct

from ..errors import DataError, NoInputError

MESSAGE_BYTES = 512 << 20  # far above what any mail server accepts


class Mail(Struct, frozen=True, gc=False):
    source: str  # its file, and `:N` for the Nth message of an mbox that holds several
    raw: bytes
    envelope: bytes = b""  # the `From ` line that an mbox had before it
    spam: bool | None = None  # the label, where the layout gives one (TREC, Ling-Spam, PU)
    fold: int | None = None  # from 0, where the layout has folds of its own
    feedback: bool = True  # False where a TREC index withholds the label from the filter
    mailbox: str = ""  # the mbox or MMDF file that it came from


# Readers yield a refusal in place of the mail, so that one bad file does not end a folder.
Refusal = DataError | NoInputError
Found = Mail | Refusal
