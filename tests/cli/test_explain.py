import json
import os
import re

import pytest

from tests.support import mail
from tests.support.mail import cli

HOSTILE = mail.spam(901, body="CLAIM YOUR FREE PRIZE!!! [/red] \x1b]0;title\x07 winner agenda")


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    for command, make in (("train-ham", mail.ham), ("train-spam", mail.spam)):
        assert (
            cli("--state", folder, command, input=mail.mbox(map(make, range(60)))).returncode == 0
        )
    return folder


@pytest.mark.parametrize("method", ["fusion", "hybrid"])
def test_the_json_accounts_for_the_score_that_classify_gives(state, method):
    options = "--json", "--method", method
    why = json.loads(cli("--state", state, "explain", *options, input=HOSTILE).stdout)
    verdict = json.loads(cli("--state", state, "classify", *options, input=HOSTILE).stdout)
    assert (
        why["score"] == verdict["score"] == pytest.approx(why["base"] + sum(why["shares"].values()))
    )
    assert why["rules"] and all(rule["description"] for rule in why["rules"])
    assert why["passages"]


def test_the_text_is_coloured_on_a_terminal_and_stays_text(state):
    terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    shown = cli("--state", state, "explain", input=HOSTILE, env=terminal).stdout
    assert re.search(r"\x1b\[[\d;]*[34]1mwinner ", shown)
    assert "[/red]" in shown and "\x1b]" not in shown


def test_without_colour_the_heaviest_passages_are_listed(state):
    shown = cli("--state", state, "explain", input=HOSTILE).stdout
    assert "\x1b" not in shown
    assert "svm/text" in shown and "winner" in shown.partition("Heaviest passages")[2]
