import os

import pytest

from spamctl.cli.main import COMMANDS
from tests.support import mail
from tests.support.mail import cli


def one_line(done):
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.returncode, done.stderr


def test_help_lists_every_command():
    listed = [
        line.split()[0] for line in cli("--help").stdout.partition("Commands:\n")[2].splitlines()
    ]
    assert listed == list(COMMANDS)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[scoring]\ncost_ration = 3", "cost_ration"),
        ('[learning]\nmemory_mb = "lots"', "learning.memory_mb"),
        ('[learning]\nmethod = "magic"', "magic"),
        ("[learning.parameters]\nsurely = 3", "surely"),
        ("[scoring", "spamctl.toml"),
    ],
)
def test_a_bad_configuration_is_one_line_that_names_the_key(tmp_path, text, named):
    (tmp_path / "spamctl.toml").write_text(text)
    options = "--config", tmp_path / "spamctl.toml", "--state", tmp_path
    status, line = one_line(cli(*options, "classify", input=mail.ham()))
    assert status == os.EX_CONFIG and named in line


def test_a_configuration_may_be_saved_on_windows_and_hold_relative_paths(tmp_path):
    (tmp_path / "spamctl.toml").write_bytes(b'\xef\xbb\xbfstate = "kept"\r\n\r\n[scoring]\r\n')
    assert cli("--config", tmp_path / "spamctl.toml", "train-ham", input=mail.ham()).returncode == 0
    assert (tmp_path / "kept" / "journal.db").exists()


@pytest.mark.parametrize("command", ["decode", "explain"])
def test_a_missing_or_empty_file_is_one_line(tmp_path, command):
    (tmp_path / "empty").touch()
    assert one_line(cli(command, tmp_path / "missing"))[0] == os.EX_NOINPUT
    assert one_line(cli(command, tmp_path / "empty"))[0] == os.EX_DATAERR


def test_a_wrong_option_is_one_line():
    assert one_line(cli("classify", "--jsno"))[0] == os.EX_USAGE


def test_decode_shows_headers_and_text_but_no_control_characters():
    raw = b"Subject: =?utf-8?q?caf=C3=A9=1B[2J?=\nContent-Type: text/html\n\n<p>seen<i hidden>not"
    assert cli("decode", input=raw).stdout == (
        "Subject: café\ufffd[2J\nContent-Type: text/html\n\nseen\n\n[hidden text]\nnot\n"
    )
