"""Decompress a stream a bounded block at a time. A library is imported when its format is met."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain

from ..errors import DataError

Read = Callable[[int], bytes]

# Each group is named for a module that has `open`, or for a function below.
COMPRESSED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh\d1AY&SY)|(?P<lzma>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd)|(?P<dovecot_lz4>Dovecot-LZ4\r\x2a\x9b\xc5)"
)
BLOCK = 1 << 16
ZSTD_STEP = 256  # bytes of input at a time, which can stand for 8 MB at most
LZ4_HEADER = 19  # the magic, and the size of the largest block
LZ4_BLOCK = 1 << 20  # the largest that Dovecot itself reads


class BlockStream:
    """Blocks of any size, read like a file: a read falls short only at the end."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._buffer = blocks, bytearray()

    def read(self, size: int) -> bytes:
        while len(self._buffer) < size and (block := next(self._blocks, None)) is not None:
            self._buffer += block
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken


def decompressor(name: str, head: bytes, rest: Read) -> Read | None:
    """The function that reads the content of a stream, or None if it is not compressed."""
    if not (magic := COMPRESSED.match(head)):
        return None
    packed, kind = BlockStream(chain([head], iter(lambda: rest(BLOCK), b""))), str(magic.lastgroup)
    blocks = {"zstd": zstd, "dovecot_lz4": dovecot_lz4}.get(kind)
    content = BlockStream(blocks(packed.read)) if blocks else import_module(kind).open(packed)

    def read(size: int) -> bytes:
        try:
            return bytes(content.read(size))
        except Exception as error:  # each library raises kinds of its own
            raise DataError(f"{name} is damaged or cut short: {error}") from None

    return read


def zstd(read: Read) -> Iterator[bytes]:
    """Frame by frame, because the library's stream reader takes a cut frame for a whole one."""
    from zstandard import ZstdDecompressor

    data = read(ZSTD_STEP)
    while data:
        frame = ZstdDecompressor().decompressobj()
        while not frame.eof:
            if not data:
                raise EOFError("it ends inside a zstd frame")
            yield frame.decompress(data)
            data = frame.unused_data or read(ZSTD_STEP)


def dovecot_lz4(read: Read) -> Iterator[bytes]:
    """Dovecot's own framing: a header, then LZ4 blocks, each after its length in four bytes."""
    from lz4.block import decompress

    read(LZ4_HEADER)
    while prefix := read(4):
        size = int.from_bytes(prefix)
        if size > LZ4_BLOCK or len(block := read(size)) < size:
            raise EOFError("an LZ4 block is not of its stated length")
        yield decompress(block, uncompressed_size=LZ4_BLOCK)
