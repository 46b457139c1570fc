"""A journal with bad pages, cut short or gone: it is reported, and what is left is rescued."""

import logging
import os
import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from spamctl.engine.journal import sqlite
from spamctl.engine.live import updater
from tests.support import mail
from tests.support.accounts import DAEMON
from tests.support.daemon import wait_for
from tests.support.site import scores

LESSONS = mail.stream(400)


@pytest.fixture
def trained(site):
    site.train(LESSONS)
    site.expected = site.scores()
    site.path = site.state / "journal.db"
    return site


def overwrite_a_page(data):
    page = data.index(LESSONS[200][0][-60:]) // sqlite.PAGE_BYTES * sqlite.PAGE_BYTES
    return data[:page] + bytes(sqlite.PAGE_BYTES) + data[page + sqlite.PAGE_BYTES :]


def change_a_text(data):
    return data.replace(LESSONS[200][0][-60:], bytes(60))


@pytest.mark.parametrize(
    "damage",
    [
        overwrite_a_page,
        change_a_text,
        lambda d: d[: -sqlite.PAGE_BYTES],
        lambda d: d[:-20_000],
        lambda d: bytes(100) + d[100:],
    ],
)
def test_what_a_damaged_journal_still_holds_can_be_salvaged(trained, tmp_path, damage):
    trained.path.write_bytes(damaged := damage(trained.path.read_bytes()))
    said = trained.cli("export", tmp_path / "whole", status=os.EX_TEMPFAIL).stderr
    assert "--salvage" in said and not (tmp_path / "whole").exists()
    said = trained.cli("export", "--salvage", tmp_path / "rescued").stderr
    rescued = int(re.fullmatch(r"spamctl: rescued (\d+) of 400 lessons\n", said)[1])
    assert trained.path.read_bytes() == damaged
    trained.path.unlink()
    trained.cli("import", tmp_path / "rescued")
    assert rescued > 320
    assert trained.train(LESSONS) == Counter(known=rescued, new=400 - rescued)


@pytest.mark.parametrize("page", [0, 3])
def test_a_salvage_that_rescues_nothing_fails_and_leaves_its_file_alone(trained, tmp_path, page):
    with open(trained.path, "r+b") as file:  # the schema, or the root of the lessons
        os.pwrite(file.fileno(), bytes(sqlite.PAGE_BYTES), page * sqlite.PAGE_BYTES)
    trained.cli("export", "--salvage", tmp_path / "rescued", status=os.EX_DATAERR)
    assert not (tmp_path / "rescued").exists()


def test_salvage_needs_no_write_and_reads_the_write_ahead_log(shared_site):
    site = shared_site
    site.configure(daily_limit=0)
    site.train(LESSONS[:10])
    with site.journal() as journal:  # an open connection keeps the log in being
        journal.head()
        site.train(LESSONS[10:20])
        site.train(LESSONS[20:22], user="ana")
        files = {
            name: (site.state / name).read_bytes() for name in ("journal.db", "journal.db-wal")
        }
    for name in mail.write_files(site.state, files).glob("journal*"):
        name.chmod(0o444)
    site.state.chmod(0o555)
    rescued = site.cli_as(DAEMON, "export", "--salvage")
    assert (rescued.count('"type":"lesson"'), rescued.count('"type":"held"')) == (20, 2)


@pytest.mark.parametrize("damage", [overwrite_a_page, change_a_text])
def test_damage_is_reported_and_nothing_good_is_deleted(trained, damage):
    trained.path.write_bytes(damage(trained.path.read_bytes()))
    assert "is damaged" in trained.cli("doctor", status=os.EX_CONFIG).stdout
    commands = ["forget"], ["forget", "--since=1d"], ["rebuild"], ["status"]
    for command in commands[: 4 if damage is overwrite_a_page else 3]:
        assert "is damaged" in trained.cli(*command, input=mail.ham(0), status=75).stderr
    assert (trained.counts(), trained.scores()) == ((200, 200), trained.expected)


@pytest.mark.parametrize("small", [10, 1_000])
def test_a_rebuild_that_fails_is_tried_ever_less_often(trained, monkeypatch, small):
    monkeypatch.setattr(updater, "SMALL", small)
    monkeypatch.setattr(updater, "FIRST_BACK_OFF", 0.01)
    monkeypatch.setattr(updater, "RETRY", 0.01)
    pauses, back_off = [], updater.BackOff

    def recorded(*arguments):
        pauses.append(found := back_off(*arguments))
        return found

    monkeypatch.setattr(updater, "BackOff", recorded)
    with trained.filter() as following:
        following.follow()
        with closing(sqlite3.connect(trained.path)) as other, other:
            other.execute("UPDATE texts SET stored = x'00' WHERE seq = 200")
        trained.rebuild()
        wait_for(lambda: len(pauses) >= 3)
        assert [one.pause for one in pauses[:3]] == [0.01, 0.02, 0.04]
        assert scores(following) == trained.expected
        assert "checksum" in wait_for(lambda: trained.status()["daemons"][0]["trouble"])


def test_a_journal_that_is_deleted_is_not_replaced_by_an_empty_one(trained, caplog):
    caplog.set_level(logging.INFO)
    backup = trained.cli("export").stdout
    with trained.filter() as following:
        following.follow()
        for path in trained.state.glob("journal.db*"):
            path.unlink()
        assert "is missing" in wait_for(lambda: following.trouble)
        assert trained.train([(mail.spam(999), True)]) == {"queued": 1}
        assert "import your latest export" in trained.cli("status", status=75).stderr
        assert scores(following) == trained.scores() == trained.expected
        assert not trained.path.exists()
        trained.cli("import", input=backup[:50_000], status=os.EX_DATAERR)
        assert "is missing" in trained.cli("status", status=75).stderr
        assert scores(following) == trained.expected
        trained.cli("import", input=backup)
        wait_for(lambda: following.engine.spam == 201 and not following.trouble)
