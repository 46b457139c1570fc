"""What the first release stored opens whole. It wrote version_1/, from made-up mail."""

import json
import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from spamctl.engine.journal import migrations, schema
from spamctl.engine.journal.schema import JournalError
from spamctl.engine.journal.sqlite import PAGE_BYTES
from spamctl.engine.training.teacher import Teacher
from tests.support import mail
from tests.support.site import Site

VERSION_1 = Path(__file__).with_name("version_1")


def lesson(number, spam):
    return mail.message(number, spam, body=f"lesson {number}")


def old_database(site):
    """A connection that knows nothing of spamctl, and commits each statement."""
    if site.store.postgres:
        import psycopg

        return closing(psycopg.connect(site.store.postgres, autocommit=True))
    return closing(sqlite3.connect(site.state / "journal.db", isolation_level=None))


@pytest.fixture
def old(any_site):
    any_site.state.mkdir()
    with old_database(any_site) as database:
        if any_site.store.postgres:
            database.execute((VERSION_1 / "postgres.sql").read_text() + "ANALYZE texts")
        else:
            database.executescript(
                (VERSION_1 / "sqlite.sql").read_text() + "PRAGMA journal_mode=WAL"
            )
    return any_site


def contents(site):
    lessons = site.listed(), site.listed(held=True)
    return [
        [(one.identity, one.label, one.teacher, one.subject) for one in some] for some in lessons
    ]


def test_an_old_journal_and_its_export_give_the_same_lessons_and_scores(old, tmp_path):
    imported = Site(tmp_path / "imported")
    imported.cli("import", VERSION_1 / "export.jsonl")
    assert old.counts() == imported.counts() == (2, 8)
    assert contents(old)[0] == contents(imported)[0]
    assert old.scores() == imported.scores()
    assert len(old.listed(teacher="ana@example.com")) == 4
    for site in (old, imported):
        assert [one.label for one in site.listed(held=True)] == ["ham"]
        assert site.teach(Teacher("ana", "sweep"), (lesson(0, False), False)) == {"overruled": 1}
        assert site.train([(lesson(1, True), True), (lesson(2, False), False)]) == {
            "known": 1,
            "relabelled": 1,
        }
    assert old.scores() == imported.scores()


def test_a_migrated_journal_keeps_every_lesson_until_retention_is_declared(old):
    old.configure(keep=100)
    old.train(mail.stream(300, 100))
    assert old.counts() == (152, 158)
    old.cli("rebuild")
    assert old.counts() == (100, 100)


def test_a_migration_that_fails_changes_nothing(old, monkeypatch):
    def fail(database):
        database.run("SELECT 1 FROM nowhere")

    with monkeypatch.context() as patch, pytest.raises(JournalError):
        patch.setattr(migrations, "STEPS", (*migrations.STEPS, fail))
        old.head()
    with old_database(old) as database:
        assert database.execute("SELECT sum(replaced) FROM lessons").fetchall() == [(1,)]
    assert old.counts() == (2, 8)


def test_the_backup_is_whole_but_for_what_is_forgotten_later(old):
    def backed_up():
        with old_database(old) as database:
            prefix = "backup_v1_" if old.store.postgres else "backup."
            if not old.store.postgres:
                database.execute("ATTACH ? AS backup", [str(old.state / "journal-v1.backup")])
            assert database.execute(f"SELECT version FROM {prefix}head").fetchall() == [(1,)]
            return [text for (text,) in database.execute(f"SELECT stored FROM {prefix}texts")]

    old.head()
    assert len(backed_up()) == 11
    old.cli("forget", input=lesson(5, True))
    assert len(backed_up()) == 9  # the rebuild has dropped a relabelled one too
    assert old.holds(b"lesson 5") == []
    if old.store.postgres:
        with old_database(old) as database:
            database.execute("ANALYZE")
            assert not database.execute(
                "SELECT 1 FROM pg_stats WHERE attname = 'stored'"
            ).fetchall()


def test_an_old_journal_can_be_salvaged_as_it_is(old, tmp_path):
    rescued = Site(tmp_path / "rescued")
    rescued.cli("import", input=old.cli("export", "--salvage").stdout)
    with old_database(old) as database:
        assert database.execute("SELECT version FROM head").fetchall() == [(1,)]
    assert contents(rescued) == contents(old)


def test_a_later_releases_journal_is_left_alone(any_site):
    any_site.train(mail.stream(4))
    with old_database(any_site) as database:
        database.execute(f"UPDATE head SET version = {schema.VERSION + 1}")
    assert "from a later release" in any_site.cli("status", status=75).stderr
    assert any_site.train(mail.stream(1, 10)) == {"queued": 1}


def test_the_released_samples_open_whole(shared, site, tmp_path):
    with tarfile.open(shared / "released" / "013f624.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(site.folder)
    imported = Site(tmp_path / "imported")
    imported.cli("import", site.folder / "lessons.jsonl")
    for one, ham in ((site, 51), (imported, 50)):
        status = one.status()
        assert (status["ham"], status["spam"], sum(status["held"].values())) == (ham, 54, 2)
        kinds = [json.loads(line)["type"] for line in one.cli("export").stdout.splitlines()]
        assert kinds.count("forgotten") == 1


@pytest.fixture
def large_old(site):
    """In SQLite, with 3,000 more lessons."""
    site.state.mkdir()
    with old_database(site) as database:
        database.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        database.executescript((VERSION_1 / "sqlite.sql").read_text() + "BEGIN")
        for seq in range(100, 3_100):
            row = seq, b"%20d" % seq, 0, 0, "admin", "admin", None, 0, 0
            database.execute("INSERT INTO lessons VALUES (?,?,?,?,?,?,?,?,?)", row)
            database.execute("INSERT INTO texts VALUES (?,?)", (seq, mail.ham(seq) * 4))
        database.executescript("UPDATE head SET position = 3099; PRAGMA journal_mode = WAL")
    site.path = site.state / "journal.db"
    return site


def test_a_migrated_journal_that_is_cut_short_loses_only_its_last_texts(large_old):
    large_old.head()
    os.truncate(large_old.path, large_old.path.stat().st_size - 20 * PAGE_BYTES)
    assert large_old.cli("export", "--salvage").stdout.count('"type":"lesson"') > 2_850


def test_a_damaged_old_journal_is_not_copied_or_migrated(large_old):
    with open(large_old.path, "r+b") as file:
        os.pwrite(file.fileno(), bytes(PAGE_BYTES), 100 * PAGE_BYTES)
    assert "--salvage" in large_old.cli("status", status=75).stderr
    assert not list(large_old.state.glob("*.backup"))
