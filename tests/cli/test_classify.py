import json
import os

import pytest

from spamctl.engine.live.loader import STALE
from tests.support import mail


@pytest.fixture
def trained(site):
    site.train(mail.stream(60))
    return site


def test_output_is_in_input_order_and_the_same_on_any_number_of_cores(trained):
    raws = [raw for raw, _ in mail.stream(2_200, 1_000, confusion=0.4)]
    path = trained.folder / "many.mbox"
    path.write_bytes(mail.mbox(raws))
    alone = trained.cli("classify", "--json", "--jobs=1", path).stdout
    assert trained.cli("classify", "--json", "--jobs=3", path).stdout == alone
    results = [json.loads(line) for line in alone.splitlines()]
    assert [result["source"] for result in results] == [f"{path}:{n}" for n in range(1, 2_201)]
    with trained.filter() as spam_filter:
        for raw, result in list(zip(raws, results, strict=True))[::100]:
            verdict = spam_filter.classify(raw)
            expected = verdict.kind, verdict.score, verdict.probability
            assert (result["verdict"], result["score"], result["probability"]) == expected


def test_check_exits_1_for_spam_only(trained):
    trained.cli("classify", "--check", input=mail.spam(500), status=1)
    trained.cli("classify", "--check", input=mail.ham(500))
    trained.cli("classify", "--check", "missing.eml", status=os.EX_NOINPUT)


def test_an_untrained_filter_flags_nothing_and_says_what_it_lacks(site):
    site.train([(mail.spam(number), True) for number in range(30)])
    done = site.cli("classify", "--check", input=mail.spam(1))
    assert done.stdout.startswith("untrained")
    assert "0 ham and 30 spam" in done.stderr


def test_another_method_leaves_the_journal_and_the_daemons_snapshot_alone(trained):
    usual = trained.cli("classify", input=mail.spam(500)).stdout
    snapshot = trained.state / "dmc.snapshot"
    before = trained.head(), snapshot.stat().st_mtime_ns
    other = trained.cli("classify", "--method=ppm", input=mail.spam(500)).stdout
    assert other.startswith("spam")
    assert other != usual
    assert (trained.head(), snapshot.stat().st_mtime_ns) == before
    assert "choose from" in trained.cli("classify", "--method=x", status=os.EX_CONFIG).stderr


def test_a_snapshot_is_refreshed_only_once_it_is_stale(site):
    site.train(mail.stream(2_000))
    site.scores()
    for count, start, behind in ((10, 5_000, 10), (STALE, 6_000, 0)):
        site.train(mail.stream(count, start))
        site.cli("classify", input=mail.ham(1))
        assert site.status()["models"][0]["behind"] == behind


def test_a_file_name_cannot_drive_the_terminal_or_break_the_json(trained):
    path = os.fsdecode(bytes(trained.folder) + b"/\x1b[2J\xff.eml")
    with open(path, "wb") as file:
        file.write(mail.ham(1))
    assert "\x1b" not in trained.cli("classify", path).stdout
    assert json.loads(trained.cli("classify", "--json", path).stdout)["source"].endswith(".eml")
