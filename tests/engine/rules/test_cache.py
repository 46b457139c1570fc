import subprocess
import sys

import pytest

from spamctl.engine.errors import ConfigError
from spamctl.engine.rules import cache
from spamctl.engine.rules.rule_set import load_rules
from spamctl.engine.rules.sources import digest, read_sources
from tests.support.rules import checked, note

PROGRAM = """
import pathlib, sys
from spamctl.engine.rules.rule_set import load_rules
from spamctl.engine.message import read
rules = load_rules(False, (sys.argv[1],), pathlib.Path(sys.argv[2]))
compiled = "spamctl.engine.rules.compiler" in sys.modules
print(*rules.hit_names(read(b"Subject: gift\\n\\n")), compiled)
"""


def fingerprint(bundled, files):
    return digest(read_sources(bundled, files))


@pytest.fixture
def rule_file(tmp_path):
    path = tmp_path / "local.cf"
    path.write_text("body GIFT /gift/\n")
    return path


def run(rule_file, folder):
    """The hits of a fresh process, and whether it had to compile."""
    command = [sys.executable, "-c", PROGRAM, rule_file, folder]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def test_rules_are_compiled_once_and_again_only_when_changed_or_damaged(rule_file, tmp_path):
    folder = tmp_path / "cache"
    assert [run(rule_file, folder) for _ in range(2)] == ["GIFT True", "GIFT False"]
    [saved] = folder.iterdir()
    assert saved.stat().st_mode & 0o077 == 0
    saved.write_bytes(saved.read_bytes()[:-9] + b"scribbled")
    assert [run(rule_file, folder) for _ in range(2)] == ["GIFT True", "GIFT False"]
    rule_file.write_text("body PRESENT /gift/\n")
    assert run(rule_file, folder) == "PRESENT True"


def test_a_cache_that_cannot_be_written_is_done_without(rule_file):
    assert run(rule_file, rule_file / "cache") == "GIFT True"


def test_only_the_newest_few_are_kept(tmp_path):
    compiled = checked("header A exists:To").compile()
    for key in range(cache.KEPT + 3):
        cache.save(tmp_path, str(key), compiled)
    assert len(list(tmp_path.iterdir())) == cache.KEPT


def test_the_fingerprint_follows_contents_and_not_places(rule_file, tmp_path):
    (tmp_path / "README").write_text("not rules")
    before = fingerprint(False, (str(rule_file),))
    assert before == fingerprint(False, (str(tmp_path),)) != fingerprint(True, (str(tmp_path),))
    rule_file.write_text("body GIFT /gifts/\n")
    assert fingerprint(False, (str(rule_file),)) != before


def test_a_missing_rule_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"absent\.cf: No such file"):
        load_rules(True, (str(tmp_path / "absent.cf"),))


def test_a_broken_rule_is_reported_and_the_rest_run(rule_file, caplog):
    rule_file.write_text("body GIFT /gift/\nbody BROKEN /(/\n")
    assert load_rules(False, (str(rule_file),)).hit_names(note("gift")) == ("GIFT",)
    assert "local.cf:2" in caplog.text


def test_no_rules_at_all_is_a_rule_set_too():
    assert load_rules(False).hit_names(note()) == ()
