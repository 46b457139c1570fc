"""Open one file, compressed or not, and turn what can go wrong into a line that names it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ..errors import DataError, NoInputError
from .compression import Read as Read
from .compression import decompressor
from .formats import HEAD, has_header, require_text
from .mail import MESSAGE_BYTES

EMLX = re.compile(rb"(\d{1,12}) *\r?\n")  # Apple Mail: a length, the message, a property list


def unpacked(name: str, stream: IO[bytes]) -> tuple[bytes, Read]:
    """The first bytes of a stream's content, and the function that reads on."""
    read: Read = stream.read
    head = read(HEAD)
    if content := decompressor(name, head, read):
        head, read = content(HEAD), content
    if not has_mac_line_ends(head):
        return head, read
    return head.replace(b"\r", b"\n"), lambda size: read(size).replace(b"\r", b"\n")


def has_mac_line_ends(head: bytes) -> bool:
    """CR alone, as in the mailboxes of Eudora and other classic Mac OS clients."""
    return ord("\n") not in head and ord("\r") in head


@contextmanager
def opened(path: str) -> Iterator[tuple[bytes, Read]]:
    try:
        with open(path, "rb", buffering=HEAD) as stream:
            yield unpacked(path, stream)
    except OSError as error:
        raise unreadable(path, error) from None


def whole(name: str, head: bytes, read: Read) -> bytes:
    blocks, size = [head], len(head)
    while len(blocks[-1]) == HEAD:
        blocks.append(read(HEAD))
        size += HEAD
        if size > MESSAGE_BYTES:
            raise DataError(f"{name} is a message of over {MESSAGE_BYTES >> 20} MB")
    return b"".join(blocks)


def emlx_span(head: bytes) -> tuple[int, int] | None:
    """Where the message lies in an .emlx file; None for any other."""
    length = EMLX.match(head)
    if length and has_header(head[length.end() :]):
        return length.end(), length.end() + int(length[1])
    return None


def one_message(name: str, head: bytes, read: Read) -> bytes:
    """The message of a stream that is not to be split."""
    if not (span := emlx_span(head)):
        require_text(name, head)
        return whole(name, head, read)
    content, (start, stop) = whole(name, head, read), span
    if content[stop:].lstrip()[:5] not in (b"<?xml", b"<plis", b"") or stop > len(content):
        raise DataError(f"{name} is damaged or cut short: its first line is not its length")
    return content[start:stop]


def read_message(path: str) -> bytes:
    """A file that is known to hold one message."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            head = os.read(descriptor, HEAD)
            if len(head) < HEAD and has_header(head) and not has_mac_line_ends(head):
                return head
        finally:
            os.close(descriptor)
    except OSError as error:
        raise unreadable(path, error) from None
    with opened(path) as (head, read):
        return one_message(path, head, read)


def unreadable(path: str, error: OSError) -> NoInputError:
    return NoInputError(f"cannot read {path}: {error.strerror}")
