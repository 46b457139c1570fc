"""A lesson as it is handed to the journal, and what can become of it."""

from collections import Counter
from typing import Annotated, Literal

from msgspec import Meta, Struct

# Who stands behind a lesson: an admin's command, a user's mail client, or the sweep of a Maildir.
Origin = Literal["admin", "client", "sweep"]
Outcome = Literal[
    "new",
    "relabelled",
    "known",  # already there with this label
    "held",  # past its teacher's daily limit: waits for the admin
    "queued",  # in the spool, on its way to the journal
    "overruled",  # a person's lesson, or a later one, says otherwise
    "over_limit",  # swept ham past the daily limit; the next sweep offers it again
    "empty",
    "no_attachment",  # a report that has no message attached
]
Summary = Counter[Outcome]
Time = Annotated[float, Meta(ge=0, le=1e11)]  # seconds since 1970


class Lesson(Struct, frozen=True, gc=False, array_like=True):
    identity: bytes
    stored: bytes
    spam: bool
    time: Time
    teacher: str
    origin: Origin
    verdict: bool | None  # whether it was delivered as spam; None if it bore no verdict


def learned(summary: Summary) -> int:
    """How many of the lessons went into the journal."""
    return summary["new"] + summary["relabelled"]


class Entry(Struct, frozen=True, gc=False):
    """A lesson's place in the journal, and all that the schedule needs to know of it."""

    seq: int
    spam: bool
    relabel: bool = False  # it replaces a lesson that gave the same message the other label
    corrected: bool = False  # it contradicts the verdict that the message was delivered with
    time: float = 0.0


class Tally(Struct, frozen=True, gc=False):
    """The lessons in force, and what has happened since the last rebuild."""

    ham: int = 0
    spam: int = 0
    ham_run: int = 0
    spam_run: int = 0
    fresh: int = 0  # lessons since the rebuild
    relabels: int = 0  # those of them that were relabels
    credit: int = 0  # lessons' worth of rebuild work earned and not yet spent

    @property
    def total(self) -> int:
        return self.ham + self.spam


class Head(Struct, frozen=True):
    """The end of a journal. Lessons and rebuilds are numbered together, from 1."""

    position: int
    rebuild: int  # the position of the latest rebuild; 0 before the first
    token: str  # names that rebuild, among those of every journal
    recipe: str  # the model version, settings and rules that it was appended under
    tally: Tally
