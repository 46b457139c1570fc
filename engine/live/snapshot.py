"""An engine's arrays in one file: a cache of the journal, versioned, checksummed and sparse.

    arrays, each on a multiple of ALIGNMENT | label (JSON) | trailer

The checksum covers the label and every block that is not all zeros, with its place. Blocks of
zeros are not written, and take no space.
"""

import errno
import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
import xxhash
from msgspec import Struct

from ..journal.folder import Folder
from ..models.arrays import allocate
from ..models.base import State
from .mark import Mark

MAGIC = b"spamctl snapshot 1\n"
TRAILER = struct.Struct(f"<QQ{len(MAGIC)}s")  # the label's length, the checksum, MAGIC
ALIGNMENT = 4096
BLOCK = 256 << 10
ZEROS = bytes(BLOCK)
LABEL_BYTES = 1 << 20
POPULATE_READ = 22  # madvise(2), Linux 5.14


class Label(Struct, frozen=True):
    recipe: str
    mark: Mark
    arrays: dict[str, int]  # their sizes in bytes, in the order of the file

    def places(self) -> Iterator[tuple[str, int, int]]:
        """Each array's name, start and end."""
        start = 0
        for name, size in self.arrays.items():
            yield name, start, start + size
            start += -(-size // ALIGNMENT) * ALIGNMENT

    @property
    def end(self) -> int:
        return max((end for _, _, end in self.places()), default=0)


def write(folder: Folder, path: Path, recipe: str, mark: Mark, state: State) -> None:
    """Replace the file at once, or raise OSError and leave it. One writer at a time.

    Nothing is synced: after a power cut the checksum fails, and the journal makes another.
    """
    draft = path.with_suffix(".snapshot-draft")
    draft.unlink(missing_ok=True)
    try:
        with open(folder.create(draft), "wb") as file:
            dump(file, recipe, mark, state)
        draft.rename(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def dump(file: BinaryIO, recipe: str, mark: Mark, state: State) -> None:
    label = Label(recipe, mark, {name: array.nbytes for name, array in state.items()})
    text = msgspec.json.encode(label)
    checksum = xxhash.xxh3_64(text)
    for name, start, _ in label.places():
        for offset, block in _blocks(state[name], start, checksum):
            file.seek(offset)
            file.write(block)
    file.seek(label.end)
    file.write(text + TRAILER.pack(len(text), checksum.intdigest(), MAGIC))
    file.flush()


class Snapshot:
    """An open file and its label. Anything wrong with it is an OSError or a ValueError."""

    def __init__(self, file: Path | int) -> None:
        """It takes over a descriptor."""
        flags = os.O_RDONLY | os.O_NONBLOCK
        self._descriptor = file if isinstance(file, int) else os.open(file, flags)
        try:
            self._read_label()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        os.close(self._descriptor)

    def state(self, copy: bool) -> State:
        """The arrays, checked and writable. Writing to them never changes the file.

        A mapping is ready soonest. A copy scores faster, in huge pages, and outlives any damage
        to the file.
        """
        arrays = self._copied() if copy else self._mapped()
        checksum = xxhash.xxh3_64(self._text)
        for name, start, _ in self.label.places():
            for _ in _blocks(arrays[name], start, checksum):
                pass
        if checksum.intdigest() != self._checksum:
            raise ValueError("its checksum is wrong")
        return arrays

    def _read_label(self) -> None:
        end = os.fstat(self._descriptor).st_size - TRAILER.size
        if end < 0 or not (trailer := os.pread(self._descriptor, TRAILER.size, end)).endswith(
            MAGIC
        ):
            raise ValueError("it is cut short, or of another format")
        length, self._checksum, _ = TRAILER.unpack(trailer.rjust(TRAILER.size))
        if length > min(end, LABEL_BYTES):
            raise ValueError("its label is too long")
        self._text = os.pread(self._descriptor, length, end - length)
        try:
            self.label = msgspec.json.decode(self._text, type=Label)
        except RecursionError:
            raise ValueError("its label is nested too deeply") from None
        if min(self.label.arrays.values(), default=0) < 0 or self.label.end != end - length:
            raise ValueError("its label does not match its size")

    def _mapped(self) -> State:
        memory = mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_COPY)
        try:
            memory.madvise(POPULATE_READ)  # one call instead of a page fault for each few pages
        except OSError as error:
            # Reading would end in SIGBUS: a bad sector, or a hole on a tmpfs that is full.
            if error.errno != errno.EINVAL:
                return self._copied()
        return {name: memoryview(memory)[start:end] for name, start, end in self.label.places()}

    def _copied(self) -> State:
        arrays = {}
        for name, start, end in self.label.places():
            array = arrays[name] = allocate(end - start)
            for first, last in self._written(start, end):
                while first < last:
                    part = array[first - start : last - start]
                    if not (count := os.preadv(self._descriptor, [part], first)):
                        raise ValueError("it is cut short")
                    first += count
        return arrays

    def _written(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The ranges that are not holes, so that memory stays untouched where a model is empty."""
        try:
            while (start := os.lseek(self._descriptor, start, os.SEEK_DATA)) < end:
                stop = min(end, os.lseek(self._descriptor, start, os.SEEK_HOLE))
                yield start, stop
                start = stop
                if start == end:
                    return
        except OSError as error:
            if error.errno != errno.ENXIO:  # nothing but a hole from here on
                raise


def _blocks(
    array: memoryview, start: int, checksum: xxhash.xxh3_64
) -> Iterator[tuple[int, memoryview]]:
    """The blocks that are not all zeros, with their places in the file; each joins the checksum."""
    flat = array.cast("B") if array.nbytes else array
    for offset in range(0, array.nbytes, BLOCK):
        block = flat[offset : offset + BLOCK]
        if not ZEROS.startswith(block):
            checksum.update((start + offset).to_bytes(8))
            checksum.update(block)
            yield start + offset, block
