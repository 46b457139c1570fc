"""Tell from its content what a path holds, and read it so."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ..errors import DataError, NoInputError
from .files import Read, opened, read_message, unpacked, unreadable, whole
from .mail import Mail
from .mbox import OPENING, Mbox
from .trec import INDEX, read_index

STDIN = "-"
FIELD = re.compile(rb"(?:\xef\xbb\xbf)?\s*[!-9;-~]+[ \t]*:")
MAIL_FIELD = re.compile(
    rb"^(?:\xef\xbb\xbf)?(?:from|subject|received|message-id|content-type) ?:", re.I | re.M
)
NUMBER = re.compile(r"(\d+)")
PART = re.compile(r"part([1-9]\d*)")
# Hidden files, what MH has deleted, editors' backups, and servers' and clients' indexes.
NOT_MAIL = re.compile(r"[.,#].*|.*~|dovecot[-.].*|cyrus\..*|.*\.(?:msf|lock)", re.DOTALL)


def open_mail(path: Path | None) -> Iterator[Mail]:
    """Each message of a file, an mbox, a Maildir, a folder or a corpus; None is standard input.

    A path that holds no mail at all is an error.
    """
    name = STDIN if path is None else str(path)
    if path is None:
        if sys.stdin is None:
            raise NoInputError("standard input is closed")
        found = from_stream(name, *unpacked("standard input", sys.stdin.buffer))
    else:
        found = from_folder(name) if os.path.isdir(name) else from_file(name)
    first = next(found, None)
    if first is None:
        raise DataError(f"{'standard input' if path is None else name} holds no mail")
    yield first
    yield from found


def from_file(path: str) -> Iterator[Mail]:
    with opened(path) as (head, read):
        yield from from_stream(path, head, read)


def from_stream(name: str, head: bytes, read: Read) -> Iterator[Mail]:
    if OPENING.match(head) and not name.lower().endswith(".eml"):
        yield from Mbox(name, head, read)
    elif name != STDIN and INDEX.match(head):
        yield from read_index(name, whole(name, head, read))
    elif head.startswith(b"PK\3\4") or head[257:263] in (b"ustar\0", b"ustar "):
        raise DataError(f"{name} is an archive: unpack it, and name the mbox or folder inside")
    elif b"\0" in head[:64] and not FIELD.match(head):
        raise DataError(f"{name} is not mail: it is binary, or saved as UTF-16")
    elif head.strip(b"\xef\xbb\xbf \t\r\n"):
        yield Mail(name, whole(name, head, read))


def from_folder(folder: str) -> Iterator[Mail]:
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


def from_maildir(folder: str) -> Iterator[Mail]:
    """Only the Maildir named: its subfolders, such as `.Junk`, hold another kind of mail."""
    boxes = filter(os.path.isdir, (os.path.join(folder, name) for name in ("cur", "new")))
    for entry in sorted((entry for box in boxes for entry in listing(box)), key=natural):
        try:
            raw = read_message(entry.path) if entry.is_file() else b""
        except NoInputError:
            if os.path.lexists(entry.path):
                raise
            continue  # a mail client moved it meanwhile
        if raw:
            yield Mail(entry.path, raw)


def folds_in(folder: str) -> list[str]:
    """The folders `part1`, `part2`… of the Ling-Spam and PU layouts, whose spam is `*spmsg*`."""
    parts = [item.path for item in listing(folder) if PART.fullmatch(item.name) and item.is_dir()]
    labelled = any("spmsg" in entry.name for part in parts for entry in listing(part))
    return parts if labelled else []


def has_ten_folds(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, "part10")) and bool(folds_in(folder))


def from_folds(parts: list[str]) -> Iterator[Mail]:
    for fold, part in enumerate(parts):
        for entry in listing(part):
            if entry.is_file():
                raw = read_message(entry.path)
                yield Mail(entry.path, raw, spam="spmsg" in entry.name, fold=fold)


def from_tree(folder: str) -> Iterator[Mail]:
    """Messages and mboxes at any depth, passing over whatever else lies among them."""
    is_mh = os.path.exists(os.path.join(folder, ".mh_sequences"))
    for entry in listing(folder):
        if entry.is_dir(follow_symlinks=False):
            if not is_mh:  # as in a Maildir, a subfolder is another mailbox
                yield from (from_maildir if is_maildir(entry.path) else from_tree)(entry.path)
        elif not entry.is_file():
            continue
        elif (is_mh and entry.name.isdigit()) or entry.name.lower().endswith(".eml"):
            if raw := read_message(entry.path):
                yield Mail(entry.path, raw)
        elif entry.name.isdigit():  # a numbered message, or the mbox of a year
            yield from from_file(entry.path)
        else:
            with opened(entry.path) as (head, read):
                if OPENING.match(head) or (FIELD.match(head) and MAIL_FIELD.search(head)):
                    yield from from_stream(entry.path, head, read)
