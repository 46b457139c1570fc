"""No acknowledged lesson is lost, and scoring goes on."""

import os
import random
import resource
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from spamctl.engine.journal import sqlite
from spamctl.engine.journal.folder import Folder
from spamctl.engine.journal.schema import JournalError
from spamctl.engine.live import updater
from spamctl.engine.training import spool
from spamctl.engine.training.teacher import Teacher
from tests.support import mail
from tests.support.daemon import Daemon, wait_for
from tests.support.site import scores


@pytest.fixture
def trained(site):
    site.train(mail.stream(60))
    site.expected = site.scores()
    return site


def file_size_limit(size):
    """Writes past it fail as on a full disk, without a file system of the test's own."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_locked_journal_sends_lessons_to_the_spool(trained, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_WAIT", 0.05)
    with closing(sqlite3.connect(trained.state / "journal.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert trained.train([(mail.spam(500), True)]) == {"queued": 1}
        assert trained.scores() == trained.expected
    assert trained.scores() != trained.expected
    assert trained.counts() == (30, 31)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:9000], lambda data: data[::-1]]
)
def test_a_damaged_journal_is_left_alone_while_the_snapshot_scores(trained, damage, monkeypatch):
    monkeypatch.setattr(updater, "RETRY", 0.01)
    path = trained.state / "journal.db"
    sound = path.read_bytes()
    path.write_bytes(damage(sound))
    assert trained.train([(mail.spam(500), True)]) == {"queued": 1}
    assert trained.scores() == trained.expected
    with trained.filter() as following:
        following.follow()
        assert "cannot use the journal" in wait_for(lambda: following.trouble)
        assert scores(following) == trained.expected
        assert path.read_bytes() == damage(sound)
        (trained.state / "copy").write_bytes(sound)
        (trained.state / "copy").rename(path)
        wait_for(lambda: following.engine.spam == 31 and not following.trouble)


def test_with_neither_journal_nor_snapshot_a_daemon_flags_nothing_and_a_command_fails(trained):
    (trained.state / "journal.db").write_bytes(b"rubbish" * 100)
    (trained.state / "dmc.snapshot").unlink()
    with pytest.raises(JournalError):
        trained.scores()
    with trained.filter() as following:
        following.follow()
        assert following.classify(mail.spam(1)).kind == "untrained"


@pytest.mark.parametrize("place", [0, 1 << 20, -30])
def test_a_damaged_snapshot_is_replaced(trained, place, caplog):
    path = trained.state / "dmc.snapshot"
    with open(path, "r+b") as file:
        file.seek(place, os.SEEK_END if place < 0 else os.SEEK_SET)
        file.write(b"damage")
    assert trained.scores() == trained.expected
    assert caplog.text.count("ignoring the snapshot") == 1
    caplog.clear()
    assert (trained.scores(), caplog.text) == (trained.expected, "")


def test_a_full_disk_acknowledges_only_what_it_has_stored(trained):
    done = trained.cli("train-spam", input=mail.spam(500), status=75, **file_size_limit(0))
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert spool.files_in(Folder(trained.state).spool) == []
    assert trained.cli("classify", input=mail.spam(7), **file_size_limit(0)).stdout[:4] == "spam"
    done = trained.cli("train-spam", input=mail.spam(501), **file_size_limit(4_000))
    assert "queued" in done.stdout
    assert trained.status()["spam"] == 31


def test_bulk_work_needs_no_room_on_disk_to_score(trained):
    trained.rebuild()
    many = mail.mbox(map(mail.spam, range(400)))
    done = trained.cli("classify", "--jobs=1", input=many, **file_size_limit(100_000))
    assert done.stdout.count("spam ") == 400
    assert "cannot save the snapshot" in done.stderr
    assert not list(trained.state.glob("*draft"))


def test_fifty_trainers_at_once_with_some_killed_lose_and_double_nothing(site):
    rng = random.Random(5)
    trainers = []
    for number in range(50):
        path = site.folder / f"{number}.eml"
        path.write_bytes(mail.spam(number).replace(b"Subject: ", b"Subject: lesson-%d " % number))
        command = [*mail.COMMAND, *site.options, "train-spam", "--quiet", path]
        trainers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    wait_for((site.state / "journal.db").exists)
    for trainer in rng.sample(trainers, 15):
        time.sleep(rng.random() / 20)
        trainer.kill()
    acknowledged = [number for number, trainer in enumerate(trainers) if trainer.wait() == 0]
    assert len(acknowledged) >= 35
    listing = site.cli("lessons").stdout
    counts = [listing.count(f"lesson-{number} ") for number in range(50)]
    assert {counts[number] for number in acknowledged} == {1}
    assert (max(counts), site.counts()) == (1, (0, sum(counts)))


def test_a_daemon_that_is_killed_again_and_again_loses_no_lesson(trained):
    rng = random.Random(2)
    daemon = Daemon(trained.folder, trained.state, trained.toml)
    for turn in range(3):
        daemon.start()
        for raw, spam in mail.stream(20, 1_000 * (turn + 1)):
            spool.drop(Folder(trained.state), Teacher("root").lessons(raw, spam))
        trained.rebuild()
        time.sleep(rng.random() / 5)
        daemon.kill()
    reached = trained.scores()
    assert trained.counts() == (60, 60)
    assert trained.status()["daemons"] == []
    (trained.state / "dmc.snapshot").unlink()
    assert reached == trained.scores()
