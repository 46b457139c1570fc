"""Bring the journal of an earlier release up to date, in one transaction, after backing it up."""

import time
from contextlib import suppress

from . import schema
from .database import Database
from .records import DAY, EVERYONE, login_of
from .schema import JournalError

PAGE = 500  # lessons


def migrate(database: Database) -> None:
    database.check()
    with database.transaction():
        if (version := database.version()) < schema.VERSION:  # or another process was quicker
            database.back_up(version)
            for step in STEPS[version - 1 :]:
                step(database)
            database.run(f"UPDATE head SET version = {schema.VERSION}")
    with suppress(JournalError):  # as when the disk is too full: the journal is sound without it
        database.compact()


def to_version_2(database: Database) -> None:
    """Lessons are keyed by teacher and message, and the head records retention.

    Version 1 did not say how many lessons to keep, so all are kept until that is declared.
    """
    run = database.run
    for index in ("by_identity", "by_teacher", "replaced"):
        run(f"DROP INDEX lessons_{index}")
    run("DROP INDEX held_by_identity")
    for table, columns in {
        "head": ["keep"],
        "lessons": ["login", "checksum", "standing", "learned", "reversal", "repeated"],
        "held": ["login", "checksum"],
        "forgotten": ["whose", "since"],
    }.items():
        for column in columns:
            database.add_column(table, column)
    run("UPDATE head SET keep = 0")
    run("UPDATE forgotten SET whose = ?, since = 0", [EVERYONE])
    standing = "CASE replaced WHEN 0 THEN 'site' ELSE 'withdrawn' END"
    run(f"UPDATE lessons SET learned = 1, reversal = relabel, standing = {standing}")
    fill_logins_and_checksums(database, "lessons", "seq", schema.WITH_TEXTS)
    fill_logins_and_checksums(database, "held", "name", "held")
    # Ana@ and ana@ are now one teacher, whose latest word on a message holds.
    run(
        "DELETE FROM held WHERE name IN (SELECT name FROM (SELECT name, row_number() OVER"
        " (PARTITION BY identity, login ORDER BY time DESC) AS age FROM held) AS aged"
        " WHERE age > 1)"
    )
    database.reshape("lessons", drop=["replaced"])
    database.reshape("held", drop=["name"])
    database.reshape("forgotten")
    for table in ("charges", "notices", "recent", "contacts"):
        database.create_table(table)
    run(
        f"INSERT INTO charges SELECT login, origin, time, length(stored) FROM {schema.WITH_TEXTS}"
        " WHERE origin <> 'admin' AND time > ? AND stored IS NOT NULL",
        [time.time() - DAY],
    )
    database.create_indexes()


def fill_logins_and_checksums(database: Database, table: str, key: str, source: str) -> None:
    keys = [one for (one,) in database.run(f"SELECT {key} FROM {table}")]
    for start in range(0, len(keys), PAGE):
        query = f"SELECT {key}, teacher, stored FROM {source} WHERE {key} IN ({{}})"
        values = [
            (login_of(teacher), schema.checksum_of(stored or b""), one)
            for one, teacher, stored in database.run_in(query, keys[start : start + PAGE])
        ]
        database.run_many(f"UPDATE {table} SET login = ?, checksum = ? WHERE {key} = ?", values)


STEPS = (to_version_2,)
