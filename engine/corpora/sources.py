"""Tell from its content what a path holds, and read it so."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from ..errors import DataError, NoInputError
from .compression import Read
from .files import emlx_span, one_message, opened, read_message, unpacked, unreadable, whole
from .formats import DBOX, MAIL_FIELD, NO_HEADER, START, has_header, require_text
from .mail import MESSAGE_BYTES, Found, Mail, Refusal
from .mbox import OPENING, Mbox, first_envelope
from .mmdf import POSTMARK, read_mmdf
from .trec import INDEX, read_index

STDIN = "-"
# A header whose first line is whole, and which tells where it is from before any envelope does.
# Such a file is never split, or its sender could pass off its body as other messages.
MESSAGE = re.compile(
    rb"%s(?=[A-Z][\w.-]*[ \t]*:|x-|delivered-to:|%s)" % (START, MAIL_FIELD)
    + rb"(?:(?!\r?\n|From ).*\n)*?(?i:from|received|return-path) ?:"
)
TITLE_LINES = 5  # more text than this above an mbox is the rest of a message
NUMBER = re.compile(r"(\d+)")
PART = re.compile(r"part([1-9]\d*)")
# Hidden files, what MH has deleted, editors' backups, and servers' and clients' indexes.
NOT_MAIL = re.compile(
    r"[.,#].*|.*~|dovecot[-.].*|cyrus\..*|.*\.(?:msf|lock|cmeta|ibex\.index.*|plist|svbin)"
    r"|table_of_contents|folders\.db|Thumbs\.db",
    re.DOTALL,
)


def stop(refusal: Refusal) -> None:
    raise refusal


def open_mail(
    path: Path | None, refused: Callable[[Refusal], None] = stop, *, bare_text: bool = True
) -> Iterator[Mail]:
    """Each message of a file, an mbox, a Maildir, a folder or a corpus; None is standard input.

    `refused` is told of each file that cannot be read, and of a path that holds no mail at all.
    If it returns, the other files are read. Without `bare_text`, a file that has no header is
    refused too, unless a corpus lists it.
    """
    name = "standard input" if path is None else str(path)
    is_empty = True
    for found in guarded(from_stdin(name) if path is None else from_path(name)):
        is_empty = False
        if not isinstance(found, Mail):
            refused(found)
        elif bare_text or found.mailbox or found.spam is not None or has_header(found.raw):
            yield found
        else:
            refused(DataError(f"{found.source if path else name} {NO_HEADER}"))
    if is_empty:
        refused(DataError(f"{name} holds no mail"))


def guarded(reader: Iterator[Found]) -> Iterator[Found]:
    """What a reader finds, and then the error that ended it."""
    try:
        yield from reader
    except (DataError, NoInputError) as error:
        yield error


def from_stdin(name: str) -> Iterator[Found]:
    if sys.stdin is None:
        raise NoInputError(f"{name} is closed")
    yield from from_stream(STDIN, *unpacked(name, sys.stdin.buffer))


def from_path(path: str) -> Iterator[Found]:
    yield from from_folder(path) if os.path.isdir(path) else from_file(path)


def from_file(path: str) -> Iterator[Found]:
    with opened(path) as (head, read):
        yield from from_stream(path, head, read)


def from_stream(source: str, head: bytes, read: Read) -> Iterator[Found]:
    name = "standard input" if source == STDIN else source
    suffix = os.path.splitext(source)[1].lower()
    if not head.strip(b"\xef\xbb\xbf \t\r\n"):
        return
    if OPENING.match(head) and suffix != ".eml":
        yield from Mbox(source, head, read)
    elif POSTMARK.match(head):
        yield from read_mmdf(source, head, read)
    elif source != STDIN and INDEX.match(head):
        yield from read_index(source, whole(name, head, read))
    elif suffix == ".eml" or (suffix != ".mbox" and (MESSAGE.match(head) or emlx_span(head))):
        yield Mail(source, one_message(name, head, read))
    else:
        yield from from_text(source, name, head, read)


def from_text(source: str, name: str, text: bytes, read: Read) -> Iterator[Found]:
    """An mbox below a title or the tail of a message, or else one message."""
    require_text(name, text[:start] if (start := first_envelope(text)) > 0 else text)
    while (start := first_envelope(text)) < 0 and (block := read(len(text) // 2 + 1)):
        text += block
        if len(text) > MESSAGE_BYTES:
            raise DataError(f"{name} is a message of over {MESSAGE_BYTES >> 20} MB")
    if start < 0:
        yield Mail(source, text)
        return
    above = text[:start].strip()
    if above.count(b"\n") >= TITLE_LINES or re.search(rb"(?im)^" + MAIL_FIELD, above):
        yield DataError(f"{name} starts in the middle of a message, which is left out")
    yield from Mbox(source, text[start:], read)


def from_folder(folder: str) -> Iterator[Found]:
    for index in ("full/index", "index"):
        if is_index(path := os.path.join(folder, index)):
            return from_file(path)
    if is_maildir(folder):
        return from_maildir(folder)
    if parts := folds_in(folder):
        return from_folds(parts)
    versions = [entry for entry in listing(folder) if entry.is_dir() and has_ten_folds(entry.path)]
    if len(versions) > 1:
        names = ", ".join(entry.name for entry in versions)
        raise DataError(f"{folder} holds several corpora ({names}): name one of them")
    return from_folds(folds_in(versions[0].path)) if versions else from_tree(folder)


def listing(folder: str) -> list[os.DirEntry[str]]:
    """What may be mail in a folder, with the numbers in names in numerical order."""
    try:
        with os.scandir(folder) as entries:
            found = [entry for entry in entries if not NOT_MAIL.fullmatch(entry.name)]
    except OSError as error:
        raise unreadable(folder, error) from None
    return sorted(found, key=natural)


def natural(entry: os.DirEntry[str]) -> list[str | int]:
    return [int(run) if at % 2 else run for at, run in enumerate(NUMBER.split(entry.name))]


def is_index(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with opened(path) as (head, _):
        return bool(INDEX.match(head))


def is_maildir(folder: str) -> bool:
    cur, new, tmp = (os.path.isdir(os.path.join(folder, name)) for name in ("cur", "new", "tmp"))
    return cur or (new and tmp)


def from_maildir(folder: str) -> Iterator[Found]:
    """Only the Maildir named: its subfolders, such as `.Junk`, hold another kind of mail."""
    boxes = filter(os.path.isdir, (os.path.join(folder, name) for name in ("cur", "new")))
    for entry in sorted((entry for box in boxes for entry in listing(box)), key=natural):
        if entry.is_file():
            yield from from_message(entry.path)


def from_message(path: str, spam: bool | None = None, fold: int | None = None) -> Iterator[Found]:
    """A file of a folder that holds one message a file."""
    try:
        if (raw := read_message(path)) or spam is not None:
            yield Mail(path, raw, spam=spam, fold=fold)
    except (DataError, NoInputError) as error:
        if os.path.lexists(path):  # or else a mail client moved it meanwhile
            yield error


def folds_in(folder: str) -> list[str]:
    """The folders `part1`, `part2`… of the Ling-Spam and PU layouts, whose spam is `*spmsg*`."""
    parts = [item.path for item in listing(folder) if PART.fullmatch(item.name) and item.is_dir()]
    labelled = any("spmsg" in entry.name for part in parts for entry in listing(part))
    return parts if labelled else []


def has_ten_folds(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, "part10")) and bool(folds_in(folder))


def from_folds(parts: list[str]) -> Iterator[Found]:
    for fold, part in enumerate(parts):
        for entry in listing(part):
            if entry.is_file():
                yield from from_message(entry.path, "spmsg" in entry.name, fold)


def from_tree(folder: str) -> Iterator[Found]:
    """Messages and mailboxes at any depth."""
    if os.path.basename(folder) == "dbox-Mails":
        raise DataError(f"{folder} {DBOX}")
    is_mh = os.path.exists(os.path.join(folder, ".mh_sequences"))
    entries = listing(folder)
    # Apple Mail keeps attachments beside the folder of messages.
    has_messages = any(entry.name == "Messages" for entry in entries)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            # As in a Maildir, a subfolder of an MH folder is another mailbox.
            if not is_mh and not (has_messages and entry.name == "Attachments"):
                reader = from_maildir if is_maildir(entry.path) else from_tree
                yield from guarded(reader(entry.path))
        elif not entry.is_file():
            continue
        elif (is_mh and entry.name.isdigit()) or entry.name.lower().endswith(".eml"):
            yield from from_message(entry.path)
        elif entry.name.isdigit():  # a numbered message, or the mbox of a year
            yield from guarded(from_file(entry.path))
        else:
            yield from guarded(from_any_file(entry.path))


def from_any_file(path: str) -> Iterator[Found]:
    """Text that holds no mail, such as a README or an index, is passed over."""
    with opened(path) as (head, read):
        if not INDEX.match(head):
            for found in from_stream(path, head, read):
                if not isinstance(found, Mail) or found.mailbox or has_header(found.raw):
                    yield found
