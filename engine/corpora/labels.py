"""Where a message's label comes from, and the removal of that label before any filter reads it."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache
from itertools import takewhile
from pathlib import Path

from ..errors import DataError, UsageError
from ..message import decode_words
from ..message.part import Field
from .files import unreadable
from .mail import Mail

X_LABEL, GMAIL = b"x-label", b"x-gmail-labels"
WORDS = {"ham": False, "spam": True}
# What filters and people write in a header of their own choice.
ANSWERS = WORDS | {"no": False, "yes": True, "false": False, "true": True, "junk": True}
ANSWERS |= {"nonspam": False, "non-spam": False, "nonjunk": False, "notjunk": False}
FIRST_WORD = re.compile(r"[\w-]+")
NOT_RECEIVED = {"sent", "draft", "drafts", "chat", "chats"}
HEADER_END = re.compile(rb"\n\r?\n")


class LeftOut(Enum):
    MISSING = "messages without a label"
    CONFLICTING = "messages labelled both ham and spam"
    OUTGOING = "sent messages, drafts and chats"
    HAM = "messages labelled ham"
    SPAM = "messages labelled spam"


Label = bool | LeftOut


def header_name(name: str) -> bytes:
    if not re.fullmatch(r"[!-9;-~]+:?", name):
        raise UsageError(f"{name!r} is not the name of a header")
    return name.removesuffix(":").lower().encode()


def above_received(fields: Sequence[Field]) -> list[Field]:
    """The fields that were added on delivery or later. The sender's all lie below them."""
    return list(takewhile(lambda field: field[0] != b"received", fields))


def own_field(fields: Sequence[Field]) -> bytes:
    """Which field holds a message's label: an X-Label that a sender wrote must not beat Gmail's."""
    is_gmail = any(name == GMAIL for name, _ in fields)
    top = above_received(fields)
    trusted = top if any(name == GMAIL for name, _ in top) else fields
    return GMAIL if is_gmail and from_header(trusted, X_LABEL) is LeftOut.MISSING else X_LABEL


def from_header(fields: Sequence[Field], name: bytes) -> Label:
    if name == GMAIL:
        return from_gmail(fields)
    known = WORDS if name == X_LABEL else ANSWERS
    values = (value.decode("latin-1").lower() for field, value in fields if field == name)
    said = {known[w[0]] for value in values if (w := FIRST_WORD.search(value)) and w[0] in known}
    if len(said) == 1:
        return said.pop()
    return LeftOut.CONFLICTING if said else LeftOut.MISSING


def from_gmail(fields: Sequence[Field]) -> Label:
    """Takeout writes the first such header, so any later one is the sender's."""
    value = next((value for name, value in fields if name == GMAIL), None)
    if value is None:
        return LeftOut.MISSING
    line = decode_words(value[:8192]).decode(errors="replace").lower()
    names = {name.strip() for name in next(csv.reader([line], skipinitialspace=True))}
    if "spam" in names:  # also marked Sent when it forges the user's own address
        return True
    return LeftOut.OUTGOING if names & NOT_RECEIVED else False


def without_fields(raw: bytes, names: frozenset[bytes]) -> bytes:
    end = found.start() + 1 if (found := HEADER_END.search(raw)) else len(raw)
    return field_pattern(names).sub(b"", raw[:end]) + raw[end:]


@cache
def field_pattern(names: frozenset[bytes]) -> re.Pattern[bytes]:
    choices = b"|".join(map(re.escape, sorted(names)))
    return re.compile(rb"^(?:%s)[ \t]*:.*(?:\n[ \t].*)*\n?" % choices, re.IGNORECASE | re.MULTILINE)


class LabelFile:
    """One `ham` or `spam` a line: alone, in the order of the messages, or beside a file name or
    Message-ID. Commas, semicolons or white space part the two, and a row of titles may lead."""

    def __init__(self, path: Path) -> None:
        self._path = path
        rows = list(self._rows())
        self._in_order = [spam for key, spam in rows if not key]
        self._by_key: dict[str, bool] = {}
        for key, spam in rows:
            if key and self._by_key.setdefault(key, spam) != spam:
                raise DataError(f"{path} labels {key} both ham and spam")
        if not rows or (self._in_order and self._by_key):
            raise DataError(f"{path}: every line must be `ham` or `spam`, or every line name mail")
        self._asked = 0

    def label(self, mail: Mail, fields: Sequence[Field]) -> Label:
        """Ask once for each message, in order."""
        self._asked += 1
        if self._asked <= len(self._in_order):
            return self._in_order[self._asked - 1]
        steps = mail.source.split(os.sep)
        keys = ["/".join(steps[start:]) for start in range(len(steps))]
        keys += [
            value.strip(b"<> ").decode(errors="replace")
            for name, value in fields
            if name == b"message-id"
        ]
        return next((self._by_key[key] for key in keys if key in self._by_key), LeftOut.MISSING)

    def check_all_used(self) -> None:
        if self._in_order and self._asked != len(self._in_order):
            raise DataError(
                f"{self._path} has {len(self._in_order):,} labels for {self._asked:,} messages"
            )

    def _rows(self) -> Iterator[tuple[str, bool]]:
        try:
            lines = self._path.read_text(encoding="utf-8-sig").splitlines()
        except OSError as error:
            raise unreadable(str(self._path), error) from None
        except UnicodeError:
            raise DataError(f"{self._path} is not UTF-8 text") from None
        titles = 1
        for number, line in enumerate(lines, 1):
            cells = [cell.strip(" \"'<>") for cell in re.split(r"[,;\t]", line)]
            words = " ".join(cells).split()
            if not words or words[0].startswith("#"):
                continue
            if words[0].lower() in WORDS:
                yield self._key(words[1:]), WORDS[words[0].lower()]
            elif words[-1].lower() in WORDS:
                yield self._key(words[:-1]), WORDS[words[-1].lower()]
            elif not titles:
                raise DataError(f"{self._path}, line {number}: it says neither `ham` nor `spam`")
            titles = 0

    @staticmethod
    def _key(words: list[str]) -> str:
        return " ".join(words).strip("\"'<>").removeprefix("./")
