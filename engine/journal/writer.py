"""The changes that one transaction can make to the journal, and the rules for a lesson.

Rows are removed only together with appending a rebuild: followers rely on it.
"""

import time
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from ..store.settings import Store
from . import schedule
from .database import Database, JournalError, Row
from .records import Entry, Head, Lesson, Origin, Outcome
from .schema import new_token

DAY = 86_400
REBUILDS_LISTED = 100
INSERTED_AT_ONCE = 500
ENTRY = "seq, spam, relabel, verdict, time"
LESSON = "identity, spam, time, teacher, origin, verdict, stored"


def entry(row: Row) -> Entry:
    seq, spam, relabel, verdict, when = row
    return Entry(seq, bool(spam), bool(relabel), bool(relabel) or verdict == (not spam), when)


def columns(lesson: Lesson) -> Row:
    """The values of `schema.LESSON`."""
    verdict = None if lesson.verdict is None else int(lesson.verdict)
    return lesson.identity, int(lesson.spam), lesson.time, lesson.teacher, lesson.origin, verdict


def lesson_of(row: Row) -> Lesson:
    """From the columns of LESSON."""
    identity, spam, when, teacher, origin, verdict, stored = row
    verdict = None if verdict is None else bool(verdict)
    try:
        return msgspec.convert(
            (identity, stored, bool(spam), when, teacher, origin, verdict), Lesson
        )
    except msgspec.ValidationError as error:
        raise JournalError(f"a lesson in the journal is damaged: {error}") from None


def held_name(lesson: Lesson) -> str:
    return f"{lesson.identity.hex()} {lesson.teacher}"


class InForce(Struct, frozen=True, gc=False):
    """What the journal says of a message now."""

    seq: int
    spam: int
    time: float
    teacher: str
    origin: Origin


class Ledger:
    def __init__(self, database: Database, head: Head, settings: Store) -> None:
        self.database = database
        self.position, self.tally, self.recipe = head.position, head.tally, head.recipe
        self._rebuild, self._token = head.rebuild, head.token
        self._settings = settings
        self._lessons: list[Row] = []
        self._texts: list[Row] = []

    def add(
        self, lessons: Sequence[Lesson], *, late: bool = False, limited: bool = True
    ) -> list[Outcome]:
        """Append those that are news. `late` ones yield to whatever was decided after them."""
        identities = [lesson.identity for lesson in lessons]
        known = {
            identity: InForce(*rest)
            for identity, *rest in self.database.run_in(
                "SELECT identity, seq, spam, time, teacher, origin FROM lessons"
                " WHERE identity IN ({}) AND replaced = 0",
                identities,
            )
        }
        query = "SELECT identity, time FROM forgotten WHERE identity IN ({})"
        forgotten: dict[bytes, float] = dict(self.database.run_in(query, identities))
        outcomes: list[Outcome] = []
        for lesson in lessons:
            old = known.get(lesson.identity)
            outcome = self._refusal(lesson, old, forgotten.get(lesson.identity), late)
            if outcome is None and limited and lesson.origin != "admin":
                outcome = self._ration(lesson, old)
            if outcome is None:
                self.append(lesson, replacing=old.seq if old else None)
                known[lesson.identity] = InForce(
                    self.position, lesson.spam, lesson.time, lesson.teacher, lesson.origin
                )
                outcome = "relabelled" if old else "new"
            outcomes.append(outcome)
        self._flush()
        return outcomes

    def append(self, lesson: Lesson, replacing: int | None, relabel: bool = False) -> None:
        """Unconditionally. `relabel` marks one whose predecessor is long gone."""
        if replacing:
            self._run("UPDATE lessons SET replaced = 1 WHERE seq = ?", replacing)
        self.position += 1
        self._lessons.append((self.position, *columns(lesson), int(relabel or bool(replacing)), 0))
        self._texts.append((self.position, lesson.stored))
        self.tally = schedule.taught(self.tally, lesson.spam, bool(replacing))
        if len(self._lessons) >= INSERTED_AT_ONCE:
            self._flush()

    def hold(self, lesson: Lesson) -> None:
        self._run("DELETE FROM held WHERE name = ?", held_name(lesson))
        self.database.insert("held", [(held_name(lesson), *columns(lesson), lesson.stored)])

    def settle(self, added: int, final: bool = True) -> None:
        """Append a rebuild if one is due after a command that has added so many lessons."""
        if schedule.is_bulk(self.tally, added):
            self.rebuild("bulk training")
        elif final and added and schedule.is_due(self.tally, added, self._settings.keep):
            self.rebuild("relabel" if self.tally.relabels else "schedule")

    def declare(self, recipe: str) -> None:
        changed = self.recipe not in ("", recipe)
        self.recipe = recipe
        if changed:
            self.rebuild("settings")

    def rebuild(self, reason: str, prune: bool = True) -> None:
        self._delete([seq for (seq,) in self._run("SELECT seq FROM lessons WHERE replaced = 1")])
        ham, spam, keep = self.tally.ham, self.tally.spam, self._settings.keep
        if prune and max(ham, spam) > keep:
            entries = list(map(entry, self._run(f"SELECT {ENTRY} FROM lessons ORDER BY seq")))
            self._delete([pruned.seq for pruned in schedule.surplus(entries, keep)])
            ham, spam = min(ham, keep), min(spam, keep)
        self.tally = schedule.rebuilt(self.tally, ham, spam)
        self.position = self._rebuild = self.position + 1
        self._token = new_token()
        self.database.insert("rebuilds", [(self.position, time.time(), reason, self.recipe)])
        self._run(
            "DELETE FROM rebuilds WHERE seq <="
            f" (SELECT seq FROM rebuilds ORDER BY seq DESC LIMIT 1 OFFSET {REBUILDS_LISTED})"
        )

    def forget(self, identities: Sequence[bytes]) -> int:
        """Erase every lesson about these messages, held ones too. Returns how many had any."""
        database = self.database
        query = "SELECT identity, seq, spam, replaced FROM lessons WHERE identity IN ({})"
        rows = database.run_in(query, identities)
        held = database.run_in("SELECT identity FROM held WHERE identity IN ({})", identities)
        database.run_in("DELETE FROM held WHERE identity IN ({})", identities)
        self.remember_forgotten(dict.fromkeys(identities, time.time()))
        if rows:
            self._delete([seq for _, seq, _, _ in rows])
            labels = [spam for _, _, spam, replaced in rows if not replaced]
            ham, spam = self.tally.ham - labels.count(0), self.tally.spam - labels.count(1)
            self.tally = msgspec.structs.replace(self.tally, ham=ham, spam=spam)
            self.rebuild("forget")
        return len({row[0] for row in rows + held})

    def remember_forgotten(self, times: dict[bytes, float]) -> None:
        self.database.run_in("DELETE FROM forgotten WHERE identity IN ({})", list(times))
        self.database.insert("forgotten", list(times.items()))

    def finish(self) -> None:
        self._run(
            "UPDATE head SET position = ?, rebuild = ?, token = ?, recipe = ?, tally = ?",
            *(self.position, self._rebuild, self._token, self.recipe),
            msgspec.json.encode(self.tally).decode(),
        )

    def _refusal(
        self, lesson: Lesson, old: InForce | None, forgotten: float | None, late: bool
    ) -> Outcome | None:
        """Why a lesson changes no label, if it does not."""
        swept = lesson.origin == "sweep"
        if lesson.origin == "client":  # the teacher's latest word replaces one that still waits
            self._run("DELETE FROM held WHERE name = ?", held_name(lesson))
        if old and old.spam == lesson.spam:
            if old.origin == "sweep" and not swept:  # from now on it is a person's lesson
                update = "UPDATE lessons SET teacher = ?, origin = ? WHERE seq = ?"
                self._run(update, lesson.teacher, lesson.origin, old.seq)
            return "known"
        decided = old.time if old else forgotten
        if decided is None:
            return None
        if swept:  # only its own reading of the same mailbox is the sweep's to change
            own = old and old.origin == "sweep" and old.teacher == lesson.teacher
            return None if own else "overruled"
        by_person = not old or old.origin != "sweep"
        return "overruled" if late and by_person and lesson.time < decided else None

    def _ration(self, lesson: Lesson, old: InForce | None) -> Outcome | None:
        """What becomes of a lesson past its teacher's daily limit."""
        swept = lesson.origin == "sweep"
        if swept and self._run("SELECT 1 FROM held WHERE identity = ?", lesson.identity):
            return "held"
        if old and old.teacher == lesson.teacher and not swept:
            return None  # anyone may take their own lesson back
        ((count,),) = self._run(
            "SELECT count(*) FROM lessons WHERE origin <> 'admin' AND teacher = ? AND time > ?"
            " AND origin = ? AND replaced = 0",
            *(lesson.teacher, lesson.time - DAY, lesson.origin),
        )
        if count < self._settings.daily_limit:
            return None
        if swept and not lesson.spam:
            return "over_limit"
        self.hold(lesson)
        return "held"

    def _delete(self, seqs: list[int]) -> None:
        for table in ("lessons", "texts"):
            self.database.run_in(f"DELETE FROM {table} WHERE seq IN ({{}})", seqs)

    def _run(self, statement: str, *parameters: object) -> list[Row]:
        self._flush()
        return self.database.run(statement, parameters)

    def _flush(self) -> None:
        if self._lessons:
            self.database.insert("lessons", self._lessons)
            self.database.insert("texts", self._texts)
            self._lessons, self._texts = [], []
