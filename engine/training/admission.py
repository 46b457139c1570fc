"""The rules by which a lesson enters the journal, for every trainer and for `evaluate` alike.

Each teacher's latest word on a message stands, and the site follows the latest word of anyone. All
admins are one teacher. A sweep is nobody's word: it adds only where no person has spoken. An
inferred lesson yields to any other, and to a `forget`.
"""

from collections.abc import Iterator, Sequence

from ..journal import schedule
from ..journal.records import INFERRED, Dossier, Lesson, Recorded, Standing, login_of
from ..journal.writer import JournalWriter
from .outcomes import Outcome, Summary
from .quota import Quotas


def admit(
    writer: JournalWriter, lessons: Sequence[Lesson], quotas: Quotas | None, late: bool = False
) -> Summary:
    """Append those that are news. Without `quotas`, no daily limit applies.

    `late` lessons have waited, as in the spool, and yield to whatever was decided after them.
    """
    return Summary(admit_each(writer, lessons, quotas, late))


def admit_each(
    writer: JournalWriter, lessons: Sequence[Lesson], quotas: Quotas | None, late: bool = False
) -> Iterator[Outcome]:
    """As `admit`, pausing after each lesson with its outcome."""
    dossiers = writer.dossiers([lesson.identity for lesson in lessons])
    return (Case(writer, one, dossiers[one.identity], quotas).decide(late) for one in lessons)


def admit_inferred(writer: JournalWriter, lessons: Sequence[Lesson]) -> None:
    """Append those on which nothing stronger has been said, and any rebuild that falls due."""
    dossiers = writer.dossiers([lesson.identity for lesson in lessons])
    for lesson in lessons:
        dossier = dossiers[lesson.identity]
        weaker = INFERRED[INFERRED.index(lesson.origin) + 1 :]
        if (
            dossier.held
            or dossier.forgotten
            or any(o.origin not in weaker for o in dossier.lessons)
        ):
            continue
        for other in dossier.lessons:
            writer.set_standing(other.seq, "withdrawn")
        seq = writer.append(lesson, "inferred", learned=True, relabel=False)
        dossier.lessons = [
            Recorded(seq, lesson.spam, lesson.time, "", lesson.origin, "inferred", 0)
        ]
        if schedule.is_expiry_due(writer.tally):
            writer.rebuild("expiry")


class Case:
    """One lesson, beside what the journal already says of its message."""

    def __init__(
        self, writer: JournalWriter, lesson: Lesson, dossier: Dossier, quotas: Quotas | None
    ) -> None:
        self.writer, self.lesson, self.dossier = writer, lesson, dossier
        self.quotas = None if lesson.origin == "admin" else quotas
        self.login = login_of(lesson.teacher)
        self.site = self.own = None
        for other in [one for one in dossier.lessons if one.standing == "inferred"]:
            self._set_standing(other, "withdrawn")
        for other in dossier.lessons:
            if other.standing == "site":
                self.site = other
            if self.is_own(other):
                self.own = other

    def is_own(self, other: Recorded) -> bool:
        if "admin" in (other.origin, self.lesson.origin):
            return other.origin == self.lesson.origin
        return other.login == self.login

    def decide(self, late: bool) -> Outcome:
        return self._from_sweep() if self.lesson.origin == "sweep" else self._from_person(late)

    def _from_sweep(self) -> Outcome:
        site, dossier = self.site, self.dossier
        if site and site.spam == self.lesson.spam:
            return "known"
        # Only its own reading of the same mailbox is the sweep's to change.
        if any(other.origin != "sweep" or other is not self.own for other in dossier.lessons):
            return "overruled"
        if not site and dossier.forgotten:
            return "overruled"
        if self.quotas and dossier.held:
            return "held"
        if self.quotas and not self.quotas.charge(self.login, self.lesson):
            return self.quotas.hold(self.lesson, dossier) if self.lesson.spam else "over_limit"
        return self._teach_site()

    def _from_person(self, late: bool) -> Outcome:
        lesson, site, own, quotas = self.lesson, self.site, self.own, self.quotas
        agrees = site is not None and site.spam == lesson.spam
        later = [o for o in self.dossier.lessons if late and o.time > lesson.time]
        later = [other for other in later if other.origin != "sweep"]
        if own in later or (late and self.dossier.has_forgotten(lesson)):
            return "known" if agrees else "overruled"
        if quotas:  # the teacher's latest word replaces one that still waits
            quotas.unhold(self.login, lesson.identity, self.dossier)
        decides = not agrees and not any(other.spam != lesson.spam for other in later)
        if own and own.spam == lesson.spam and not decides:
            # A swept lesson becomes a person's, and a held one will count as the earlier word.
            if own.origin == "sweep" or self.dossier.held:
                own.origin, own.time = lesson.origin, lesson.time
                self.writer.repeat(own.seq, lesson)
        elif not quotas or quotas.charge(self.login, lesson, reverses=self._is_first_reversal()):
            if decides:
                return self._teach_site()
            self._append("personal")
        elif not agrees:
            return quotas.hold(lesson, self.dossier)
        elif own:
            self._set_standing(own, "withdrawn")
        return "known" if agrees else "overruled"

    def _is_first_reversal(self) -> bool:
        """Anyone may take a lesson of their own back, but not flip it to and fro."""
        return bool(self.own and self.own.spam != self.lesson.spam and not self.own.reversal)

    def _teach_site(self) -> Outcome:
        if (site := self.site) and site is not self.own:
            self._set_standing(site, "personal")
        self._append("site")
        return "relabelled" if site else "new"

    def _append(self, standing: Standing) -> None:
        lesson, learned = self.lesson, standing == "site"
        if own := self.own:
            self._set_standing(own, "withdrawn")
        reversal = own is not None and (own.spam != lesson.spam or bool(own.reversal))
        relabel = learned and self.site is not None
        seq = self.writer.append(lesson, standing, learned, relabel, reversal)
        self.dossier.lessons.append(
            Recorded(seq, lesson.spam, lesson.time, self.login, lesson.origin, standing, reversal)
        )

    def _set_standing(self, other: Recorded, standing: Standing) -> None:
        self.writer.set_standing(other.seq, standing)
        other.standing = standing
        if standing == "withdrawn":
            self.dossier.lessons.remove(other)
