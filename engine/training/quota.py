"""How much one user may add to the journal: lessons in a day, and lessons that are held."""

import time

from msgspec import Struct

from ..journal.records import DAY, Dossier, Lesson, Notice, login_of
from ..journal.writer import JournalWriter
from ..store.settings import Store
from .outcomes import Outcome

LESSON_BYTES = 256 << 10  # a day's lessons may be this large on average, a few times real mail


class Usage(Struct):
    count: int
    size: int

    def add(self, size: int, times: int = 1) -> None:
        self.count += times
        self.size += times * size


class Quotas:
    """For one transaction, in which each user's usage is read once and then kept up."""

    def __init__(self, writer: JournalWriter, settings: Store) -> None:
        self._writer, self._settings = writer, settings
        self._daily: dict[tuple[str, str], Usage] = {}
        self._held: dict[str, Usage] = {}

    def charge(self, login: str, lesson: Lesson, reverses: bool = False) -> bool:
        """Count a lesson against the daily limit, if there is room.

        One that `reverses` their own needs only bytes, and has twice as many. A user's sweep has a
        limit of its own.
        """
        key, limit = (login, lesson.origin), self._settings.daily_limit
        if key not in self._daily:
            self._daily[key] = Usage(*self._writer.charged(*key, since=lesson.time - DAY))
        usage = self._daily[key]
        room = (2 * limit + 1 if reverses else limit) * LESSON_BYTES
        if usage.size >= room or (usage.count >= limit and not reverses):
            return False
        usage.add(len(lesson.stored))
        self._writer.charge(login, lesson)
        return True

    def hold(self, lesson: Lesson, dossier: Dossier) -> Outcome:
        login, size, settings = login_of(lesson.teacher), len(lesson.stored), self._settings
        usage = self._held_by(login)
        if usage.count >= settings.held_limit or usage.size + size > settings.held_mb << 20:
            self._writer.note(Notice("refused", login, 1, time.time()))
            return "refused"
        usage.add(size)
        dossier.held[login] = size
        self._writer.hold(lesson)
        return "held"

    def unhold(self, login: str, identity: bytes, dossier: Dossier) -> None:
        if login in dossier.held:
            self._held_by(login).add(dossier.held.pop(login), times=-1)
            self._writer.unhold(identity, login)

    def _held_by(self, login: str) -> Usage:
        if login not in self._held:
            self._held[login] = Usage(*self._writer.held_by(login))
        return self._held[login]
