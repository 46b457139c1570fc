"""The journal's tables, the same in SQLite and PostgreSQL, and the way from each older version."""

import os

VERSION = 1
# The statements that take a journal from a version to the next. A backup is made first.
MIGRATIONS: dict[int, tuple[str, ...]] = {}

LESSON: dict[str, type] = {
    "identity": bytes,
    "spam": int,
    "time": float,  # seconds since 1970
    "teacher": str,
    "origin": str,
    "verdict": int,  # 1 if delivered as spam, 0 if not, NULL if unknown
}
# The first column of each is its primary key.
TABLES: dict[str, dict[str, type]] = {
    # One row, which every writer locks: positions are given out, and committed, in order.
    "head": {
        "version": int,
        "position": int,
        "rebuild": int,
        "token": str,
        "recipe": str,
        "tally": str,
    },
    "rebuilds": {"seq": int, "time": float, "reason": str, "recipe": str},
    # A relabelled lesson is `replaced`, but stays until the next rebuild: the models hold it.
    "lessons": {"seq": int, **LESSON, "relabel": int, "replaced": int},
    "texts": {"seq": int, "stored": bytes},
    # Lessons that wait for the admin, at most one for each teacher and message.
    "held": {"name": str, **LESSON, "stored": bytes},
    # Keeps a sweep, or a lesson that was slow to arrive, from bringing a message back.
    "forgotten": {"identity": bytes, "time": float},
    # The spool files that have been appended, in case their removal was cut short.
    "receipts": {"name": str, "time": float},
}
INDEXES = (
    "CREATE INDEX lessons_by_identity ON lessons (identity)",
    "CREATE INDEX lessons_by_teacher ON lessons (teacher, time) WHERE origin <> 'admin'",
    "CREATE INDEX lessons_replaced ON lessons (seq) WHERE replaced = 1",
    "CREATE INDEX held_by_identity ON held (identity)",
)


def new_token() -> str:
    return os.urandom(12).hex()


def first_head() -> str:
    return f"INSERT INTO head VALUES ({VERSION}, 0, 0, '{new_token()}', '', '{{}}')"


def migration(version: int) -> list[str]:
    """The statements that bring a journal of this version up to date."""
    steps = [statement for old in range(version, VERSION) for statement in MIGRATIONS[old]]
    return [*steps, f"UPDATE head SET version = {VERSION}"]
