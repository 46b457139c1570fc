"""Open one file, compressed or not, and turn what can go wrong into a line that names it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO

from ..errors import DataError, NoInputError
from .mail import MESSAGE_BYTES

HEAD = 1 << 16
Read = Callable[[int], bytes]

COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0")
MODULES = {0x1F: "gzip", 0x42: "bz2", 0xFD: "lzma"}  # by the first byte


class Resumed:
    """A stream with its first bytes put back, which a pipe cannot do by seeking."""

    def __init__(self, head: bytes, stream: IO[bytes]) -> None:
        self._head, self._stream = head, stream

    def read(self, size: int) -> bytes:
        taken, self._head = self._head[:size], self._head[size:]
        return taken or self._stream.read(size)


def unpacked(name: str, stream: IO[bytes]) -> tuple[bytes, Read]:
    """The first bytes of a stream's content, and the function that reads on."""
    head, read = decompressed(name, stream)
    if not has_mac_line_ends(head):
        return head, read
    return head.replace(b"\r", b"\n"), lambda size: read(size).replace(b"\r", b"\n")


def has_mac_line_ends(head: bytes) -> bool:
    """CR alone, as in the mailboxes of Eudora and other classic Mac OS clients."""
    return ord("\n") not in head and ord("\r") in head


def decompressed(name: str, stream: IO[bytes]) -> tuple[bytes, Read]:
    head = stream.read(HEAD)
    if not head.startswith(COMPRESSED) or (head.startswith(b"BZh") and head[4:10] != b"1AY&SY"):
        return head, stream.read
    content = import_module(MODULES[head[0]]).open(Resumed(head, stream))

    def read(size: int) -> bytes:
        try:
            block: bytes = content.read(size)
        except Exception as error:  # each format raises kinds of its own
            raise DataError(f"{name} is damaged or cut short: {error}") from None
        return block

    return read(HEAD), read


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


def read_message(path: str) -> bytes:
    """A file that is known to hold one message."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            head = os.read(descriptor, HEAD)
            if len(head) < HEAD and not (head.startswith(COMPRESSED) or has_mac_line_ends(head)):
                return head
        finally:
            os.close(descriptor)
    except OSError as error:
        raise unreadable(path, error) from None
    with opened(path) as (head, read):
        return whole(path, head, read)


def unreadable(path: str, error: OSError) -> NoInputError:
    return NoInputError(f"cannot read {path}: {error.strerror}")
