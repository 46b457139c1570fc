"""Split an MMDF mailbox, in which a line of four Ctrl-A stands before and after each message."""

import re
from collections.abc import Iterator

from ..errors import DataError
from .compression import Read
from .mail import MESSAGE_BYTES, Mail
from .mbox import BLOCK, OPENING

POSTMARK = re.compile(rb"^\x01{4}[ \t]*\r?\n", re.MULTILINE)


def read_mmdf(name: str, head: bytes, read: Read) -> Iterator[Mail]:
    messages = (text for text in between_postmarks(name, head, read) if text.strip())
    for number, text in enumerate(messages, 1):
        opening = OPENING.match(text)
        envelope, raw = (opening[1].rstrip(), text[opening.end() :]) if opening else (b"", text)
        yield Mail(f"{name}:{number}", raw, envelope, mailbox=name)


def between_postmarks(name: str, data: bytes, read: Read) -> Iterator[bytes]:
    while True:
        *finished, data = POSTMARK.split(data)
        yield from finished
        if len(data) > MESSAGE_BYTES:
            raise DataError(f"{name} holds a message of over {MESSAGE_BYTES >> 20} MB")
        if not (block := read(max(BLOCK, len(data) // 2))):
            yield data.removesuffix(b"\x01" * 4)
            return
        data += block
