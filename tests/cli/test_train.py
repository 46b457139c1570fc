import json
import os
import subprocess
import sys

import pytest

from spamctl.engine.settings import Learning
from tests.support import mail


def test_the_summary_counts_each_outcome(site):
    two = mail.mbox([mail.ham(1), mail.ham(2)])
    assert site.cli("train-ham", input=two).stdout == "ham: 2 new, 0 relabelled, 0 already known\n"
    site.cli("train-spam", input=mail.spam(1))
    done = site.cli("train-spam", input=mail.mbox([mail.spam(1), mail.ham(2), mail.spam(2)]))
    assert done.stdout == "spam: 1 new, 1 relabelled, 1 already known\n"


def test_bulk_training_leaves_the_default_models_ready(site):
    site.configure(Learning(memory_mb=32))
    site.cli("train-ham", input=mail.mbox(map(mail.ham, range(350))))
    status = site.status()
    assert (status["ready"], status["lacking"], status["models"]) == (False, {"spam": 20}, [])
    assert "20 more spam (spamctl train-spam)" in site.cli("status").stdout
    site.cli("train-spam", input=mail.mbox(map(mail.spam, range(350))))
    status = site.status()
    assert (status["ham"], status["spam"], status["models"][0]["behind"]) == (350, 350, 0)
    assert site.cli("classify", input=mail.spam(999)).stdout.startswith("spam ")


def test_training_a_message_imports_no_model_and_no_heavy_library(site):
    site.train(mail.stream(2))
    command = [sys.executable, "-X", "importtime", *mail.COMMAND[1:], *site.options, "train-spam"]
    done = subprocess.run(command, input=mail.spam(9), capture_output=True, check=True)
    imported = done.stderr.decode()
    assert "journal.journal" in imported
    for name in ("engine.models", "numpy", "rich", "sqlite_utils", "psycopg"):
        assert name not in imported


@pytest.mark.parametrize(("name", "status"), [("missing", os.EX_NOINPUT), ("empty", os.EX_DATAERR)])
def test_a_bad_path_gets_one_line_and_does_not_stop_the_others(site, name, status):
    (site.folder / "empty").touch()
    (site.folder / "good").write_bytes(mail.ham(1))
    done = site.cli("train-ham", site.folder / name, status=status)
    assert (done.stdout, done.stderr.count("\n"), name in done.stderr) == ("", 1, True)
    done = site.cli("train-ham", site.folder / name, site.folder / "good", status=status)
    assert "1 new" in done.stdout


def test_a_state_folder_that_cannot_be_made_gets_one_line(site):
    site.state.write_text("a file")
    done = site.cli("train-ham", input=mail.ham(1), status=os.EX_CANTCREAT)
    assert done.stderr.startswith(f"spamctl: cannot create the state folder {site.state}")


def test_a_hook_without_a_login_or_a_report_without_a_message_teaches_nothing(site):
    site.cli("train-spam", "--user=", input=mail.spam(1), status=os.EX_USAGE)
    done = site.cli("train-spam", "--attached", input=mail.spam(1), status=os.EX_DATAERR)
    assert "as an attachment" in done.stderr
    assert site.counts() == (0, 0)


def test_held_lessons_are_shown_and_then_approved_or_discarded(site):
    site.configure(daily_limit=1)
    site.train(mail.stream(3), user="ana")
    site.train(mail.stream(4, 10), user="ben\x1b[2J")
    shown = site.cli("status").stdout + site.cli("lessons", "--held").stdout
    assert "5 lessons over the daily limit" in shown
    assert "\x1b" not in shown
    assert site.cli("lessons", "--approve", "--user=ana").stdout.startswith("2 new")
    assert site.cli("lessons", "--discard").stdout == "3 discarded\n"
    lessons = site.cli("lessons", "--json", "--since=1h", "--last=3").stdout.splitlines()
    assert [json.loads(line)["teacher"] for line in lessons] == ["ben\x1b[2J", "ana", "ana"]
    assert site.cli("lessons", "--until=2020-01-01").stdout == ""
    assert "not a time" in site.cli("lessons", "--since=yesterday", status=os.EX_USAGE).stderr


def test_status_tells_how_often_lessons_corrected_a_verdict(site):
    flagged, passed = (["X-Spam-Status: Yes, score=9"], ["X-Spam-Status: No, score=0"])
    site.train([(mail.spam(n, headers=passed), True) for n in range(2)])
    site.train([(mail.ham(1, headers=flagged), False), (mail.ham(2, headers=passed), False)])
    site.train([(mail.ham(3), False)])
    assert site.status()["corrections"] == {"lessons": 4, "ham": 1, "spam": 2}
    assert "75% of the last 4 lessons" in site.cli("status").stdout


def test_of_a_labelled_corpus_only_the_commands_class_is_learned(tmp_path):
    index = b"ham ../data/1\nspam ../data/2\nspam ../data/3\n"
    files = {"data/1": mail.ham(1), "data/2": mail.spam(2), "data/3": mail.spam(3)}
    corpus = mail.write_files(tmp_path / "corpus", files | {"full/index": index})
    done = mail.cli("--state", tmp_path, "train-spam", corpus / "full" / "index")
    assert done.stdout.startswith("spam: 2 new")
