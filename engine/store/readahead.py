"""Read a rebuild's messages in a second process, while this one learns them.

Lessons must be learned in order, by one process. But most models want only a message's views and
its Date. Working those out is nearly half of the work, so a worker does it.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, cast

from ..message import Message, read
from ..models.views import VIEWS, view
from . import workers
from .schedule import Entry

Digest = tuple[dict[str, bytes], bytes]  # the views, as `Message.memo` keeps them, and the Date


class Prepared:
    """Stands in for a message, and reads it only if a model asks for more than the digest."""

    def __init__(self, stored: bytes, digest: Digest) -> None:
        self.stored = stored
        self.memo, self._date = digest

    @cached_property
    def _message(self) -> Message:
        return read(self.stored)

    def header(self, lower_name: bytes) -> bytes:
        return self._date if lower_name == b"date" else self._message.header(lower_name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._message, name)


def digests(chunk: workers.Chunk) -> list[Digest]:
    messages = (read(stored) for _, stored in chunk)
    return [({name: view(one, name) for name in VIEWS}, one.header(b"date")) for one in messages]


def read_ahead(texts: Iterable[tuple[Entry, bytes]]) -> Iterator[tuple[Entry, Message]]:
    sent: deque[tuple[Entry, bytes]] = deque()

    def orders() -> Iterator[tuple[bytes, bytes]]:
        for entry, stored in texts:
            sent.append((entry, stored))
            yield b"", stored

    for some in workers.in_workers(digests, list[Digest], workers.chunks(orders()), 1):
        for digest in some:
            entry, stored = sent.popleft()
            yield entry, cast(Message, Prepared(stored, digest))
