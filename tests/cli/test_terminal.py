import json
import sys
import unicodedata

import pytest

from spamctl.cli.terminal import printable, printable_json
from tests.support import mail

BIDI_MARKS = "\u061c\u200e\u200f"
BIDI_CLASSES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
CONTROLS = BIDI_MARKS + "".join(
    character
    for character in map(chr, range(sys.maxunicode + 1))
    if unicodedata.category(character) in ("Cc", "Zl", "Zp")
    or unicodedata.bidirectional(character) in BIDI_CLASSES
)
HOSTILE = "\x9b2J\u202e\x7f"


def raw_controls(text):
    return set(text) & set(CONTROLS) - {"\n"}


def test_every_control_is_replaced_in_text_and_other_letters_stay():
    assert printable(CONTROLS + "é中א") == "\ufffd" * len(CONTROLS) + "é中א"


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("text", [CONTROLS + "é😀", "\x7f", "\\\x9b", "not UTF-8 \udcff\x9b\x7f"])
def test_json_has_no_raw_control_and_parses_to_the_same_value(text, indent):
    printed = printable_json({text: [text, 1.5]}, indent).decode()
    assert not raw_controls(printed) and ("\n" in printed) == bool(indent)
    assert json.loads(printed) == {text: [text, 1.5]}


def test_no_command_prints_a_control_from_mail_or_a_file_name_in_json(tmp_path):
    folder = tmp_path / HOSTILE
    raw = f"Subject: {HOSTILE}\nContent-Type: text/plain; charset=utf-8\n\n{HOSTILE}".encode()
    mail.write_files(folder, {"mail": raw, "local.cf": b"body MINE /word/\n"})
    assert mail.cli("--state", folder / "state", "train-ham", input=raw).returncode == 0
    for command, *paths in [
        ("classify", folder / "mail"),
        ("explain", folder / "mail"),
        ("rules", folder / "local.cf"),
        ("lessons",),
        ("status",),
    ]:
        printed = mail.cli("--state", folder / "state", command, "--json", *paths).stdout
        assert not raw_controls(printed), command
        assert json.dumps(HOSTILE)[1:-1] in json.dumps(json.loads(printed)), command


def test_the_json_and_the_scores_of_evaluate_hold_nothing_from_mail(tmp_path):
    marked = [(f"Subject: {HOSTILE}\n".encode() + raw, spam) for raw, spam in mail.stream(60)]
    (tmp_path / HOSTILE).write_bytes(mail.labelled_mbox(marked))
    options = "--method=lr", "--protocol=online", "--json", "--scores", tmp_path / "scores"
    done = mail.cli("evaluate", tmp_path / HOSTILE, *options)
    scores = (tmp_path / "scores").read_text()
    assert len(scores.splitlines()) == 61 and json.loads(done.stdout)["results"]
    assert not raw_controls(done.stdout + scores) and "2J" not in done.stdout + scores
