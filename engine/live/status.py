"""What a state folder holds and how current each part of it is. No model is loaded."""

from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from ..journal.journal import Journal
from ..journal.records import Head
from ..journal.writer import ENTRY, entry
from ..training import spool
from .presence import Standing, daemons
from .snapshot import Snapshot

RECENT = 1_000  # lessons


class Corrections(Struct, frozen=True):
    """Of the latest lessons that had a verdict to compare with, how many contradicted it."""

    lessons: int
    ham: int  # good mail that had been flagged
    spam: int  # spam that had been missed


class Saved(Struct, frozen=True):
    """A snapshot. `behind` is how many lessons it lacks, or None if a rebuild has superseded it."""

    method: str
    bytes: int  # on disk
    parts: dict[str, int]  # bytes reserved for each model in it
    position: int
    behind: int | None


class Daemon(Struct, frozen=True):
    pid: int
    position: int
    lag: int  # journal entries
    rebuilding: bool


class Rebuilt(Struct, frozen=True):
    position: int
    time: float
    reason: str


class Status(Struct, frozen=True):
    state: str
    method: str
    ready: bool
    ham: int
    spam: int
    lacking: dict[str, int]
    held: dict[str, int]  # by teacher
    queued: int  # files in the spool
    corrections: Corrections
    journal: str
    journal_bytes: int
    position: int
    rebuild: Rebuilt | None
    models: list[Saved]
    daemons: list[Daemon]


def survey(journal: Journal, method: str, min_lessons: int) -> Status:
    folder = journal.folder
    head = journal.head()
    with journal.connected() as database:
        held = database.run("SELECT teacher, count(*) FROM held GROUP BY teacher ORDER BY 1")
        recent = database.run(
            f"SELECT {ENTRY} FROM lessons WHERE replaced = 0"
            f" AND (verdict IS NOT NULL OR relabel = 1) ORDER BY seq DESC LIMIT {RECENT}"
        )
        last = database.run("SELECT seq, time, reason FROM rebuilds ORDER BY seq DESC LIMIT 1")
        name, size = database.name, database.size()
    labels = [one.spam for one in map(entry, recent) if one.corrected]
    counts = {"ham": head.tally.ham, "spam": head.tally.spam}
    lacking = {label: min_lessons - n for label, n in counts.items() if n < min_lessons}
    snapshots = (_saved(path, head) for path in sorted(folder.path.glob("*.snapshot")))
    return Status(
        state=str(folder.path),
        method=method,
        ready=not lacking,
        ham=head.tally.ham,
        spam=head.tally.spam,
        lacking=lacking,
        held=dict(held),
        queued=len(spool.waiting(folder)),
        corrections=Corrections(len(recent), labels.count(False), labels.count(True)),
        journal=name,
        journal_bytes=size,
        position=head.position,
        rebuild=Rebuilt(*last[0]) if last else None,
        models=list(filter(None, snapshots)),
        daemons=[_daemon(standing, head) for standing in daemons(folder)],
    )


def _saved(path: Path, head: Head) -> Saved | None:
    with suppress(OSError, ValueError), closing(Snapshot(path)) as file:
        parts: dict[str, int] = {}
        for name, size in file.label.arrays.items():
            if owner := name.removeprefix("model.").rpartition(".")[0].partition(".")[0]:
                parts[owner] = parts.get(owner, 0) + size
        mark = file.label.mark
        behind = head.position - mark.position if mark.token == head.token else None
        return Saved(path.stem, path.stat().st_blocks * 512, parts, mark.position, behind)
    return None


def _daemon(standing: Standing, head: Head) -> Daemon:
    rebuilding = standing.token != head.token
    lag = max(int(rebuilding), head.position - standing.position)
    return Daemon(standing.pid, standing.position, lag, rebuilding)
