import json
import os

import pytest

from tests.support import mail
from tests.support.mail import cli


@pytest.fixture
def local(tmp_path):
    path = tmp_path / "local.cf"
    path.write_text("body LOTTERY /lottery/\ndescribe LOTTERY A \x1b[31mdraw\nbody X eval:x()\n")
    return path


def test_rules_are_listed_with_their_descriptions():
    done = cli("rules")
    assert "HTML with no plain-text alternative" in done.stdout
    assert f"{len(done.stdout.splitlines())} rules and" in done.stderr


def test_a_named_file_shows_its_own_rules_and_counts_the_skipped(local):
    done = cli("rules", local)
    assert done.stdout.split() == ["LOTTERY", "body", "A", "\ufffd[31mdraw"]
    assert "1 needs a plugin" in done.stderr
    assert cli("rules", "--skipped", local).stdout == f"{local}:3: X needs a plugin: eval:x\n"


def test_lint_gives_file_line_and_cause_and_fails_only_on_errors(local):
    assert cli("rules", "--lint", local).returncode == 0
    local.write_text("meta M HTML_ONLY && HTML_OLNY\nbody B /[a/\n")
    done = cli("rules", "--lint", local)
    assert done.returncode == os.EX_DATAERR
    assert done.stdout == f"{local}:2: B has an error: the pattern ends where a ] should be\n"
    assert "M uses HTML_OLNY, which no file defines" in done.stderr


def test_configured_files_are_in_force(local, tmp_path):
    config = tmp_path / "spamctl.toml"
    config.write_text('[learning]\nbundled_rules = false\nrule_files = ["local.cf"]\n')
    assert json.loads(cli("--config", config, "rules", "--json").stdout)["name"] == "LOTTERY"


def test_hit_rates_are_counted_for_each_class(local, tmp_path):
    pairs = [(mail.ham(n, body="lottery" if n < 1 else "lunch"), False) for n in range(4)]
    pairs += [(mail.spam(n, body="lottery" if n < 3 else "pills"), True) for n in range(5)]
    (tmp_path / "corpus.mbox").write_bytes(mail.labelled_mbox(pairs))
    found = json.loads(cli("rules", local, tmp_path / "corpus.mbox", "--json").stdout)
    assert (found["ham_percent"], found["spam_percent"]) == (25, 60)


def test_a_missing_file_gets_one_line(tmp_path):
    done = cli("rules", "--lint", tmp_path / "absent.cf")
    assert (done.returncode, done.stderr.count("\n")) == (os.EX_CONFIG, 1)
