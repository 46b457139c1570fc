"""Read a rebuild's messages in a second process, while this one learns them.

Lessons must be learned in order, by one process. But most models want only a message's views
and a field or two. Working those out is nearly half of the work, so a worker does it.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, cast

from ..message import Message, read
from ..models.views import VIEWS, view
from . import workers
from .schedule import Entry

Views = list[dict[str, bytes]]

FIELD = ":"  # before the name of a header field, among the names of views


class Prepared:
    """Stands in for a message: it has the views, and reads the rest only if a model asks."""

    def __init__(self, stored: bytes, views: dict[Any, Any]) -> None:
        self.stored = stored
        self.memo = views

    @cached_property
    def _message(self) -> Message:
        return read(self.stored)

    def header(self, lower_name: bytes) -> bytes:
        key = FIELD + lower_name.decode()
        if key not in self.memo:
            self.memo[key] = self._message.header(lower_name)
        return cast(bytes, self.memo[key])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._message, name)


def derive(message: Message, name: str) -> bytes:
    return view(message, name) if name in VIEWS else message.header(name[len(FIELD) :].encode())


def views_of(chunk: workers.Chunk) -> Views:
    messages = ((names.decode().split(), read(stored)) for names, stored in chunk)
    return [{name: derive(message, name) for name in names} for names, message in messages]


def read_ahead(texts: Iterable[tuple[Entry, bytes]]) -> Iterator[tuple[Entry, Message]]:
    """The views to send are those that the model has asked of earlier messages."""
    sent: deque[tuple[Entry, bytes]] = deque()
    wanted = b""

    def orders() -> Iterator[tuple[bytes, bytes]]:
        for lesson in texts:
            sent.append(lesson)
            yield wanted, lesson[1]

    for some in workers.in_workers(views_of, Views, workers.chunks(orders()), 1):
        for views in some:
            entry, stored = sent.popleft()
            yield entry, cast(Message, Prepared(stored, views))
        asked = (key for key in views if key in VIEWS or str(key).startswith(FIELD))
        wanted = " ".join(asked).encode()
