"""What `evaluate` and `status` say of a site where people teach seldom."""

import json
import re

import pytest

from tests.support import mail


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "labelled.mbox"
    path.write_bytes(mail.labelled_mbox(mail.stream(900, confusion=0.3)))
    return path


def results(corpus, *regimes, config="/dev/null"):
    options = [f"--feedback={regime}" for regime in regimes]
    done = mail.cli("--config", config, "evaluate", corpus, *options, "--json")
    return json.loads(done.stdout)["results"]


def test_people_teach_only_some_mistakes_and_nobody_none(corpus):
    people, nobody, every = results(corpus, "people", "nobody", "errors,delay=100")
    assert 200 == nobody["cost"]["lessons"] < people["cost"]["lessons"] < every["cost"]["lessons"]


def test_self_training_catches_more_and_the_configuration_turns_it_off(corpus, tmp_path):
    on, off = results(corpus, "nobody", "nobody,traffic=false")
    assert on["measures"]["false_negatives"] < off["measures"]["false_negatives"]
    (tmp_path / "off.toml").write_text("[self_training]\nenabled = false\n")
    assert results(corpus, "nobody", config=tmp_path / "off.toml")[0]["measures"] == off["measures"]


def test_the_output_and_the_report_open_with_what_it_would_do_once_trained(corpus, tmp_path):
    (measures,) = (one["measures"] for one in results(corpus, "full"))
    done = mail.cli("evaluate", corpus, "--protocol=online", "--report", tmp_path / "report.html")
    pattern = r"Once trained, it would catch ([\d.]+)% of this spam and junk (\d+) of (\d+) good"
    found = re.match(pattern, done.stdout)
    caught = 100 * (450 - measures["false_negatives"]) / 430  # 20 of each came while untrained
    assert list(map(float, found.groups())) == [
        pytest.approx(caught, abs=0.1),
        measures["false_positives"],
        430,
    ]
    assert found[0] in (tmp_path / "report.html").read_text()


def test_status_says_whether_the_filter_is_healthy_and_what_would_help(site):
    def health():
        found = site.status()["health"]
        return found["summary"].partition(";")[0], [one["remedy"] for one in found["advice"]]

    assert health() == (
        "needs attention",
        ["run spamctl train-ham MAILBOX and spamctl train-spam MAILBOX"],
    )
    site.train(mail.stream(60) + [(mail.spam(number), True) for number in range(100, 200)])
    advice = ["teach it 70 more recent ham with spamctl train-ham"]
    assert health() == ("working, but it could do better", advice)
    site.train([(mail.ham(number), False) for number in range(100, 200)])
    assert health() == ("healthy", [])
    assert site.cli("status").stdout.startswith("Health     healthy; no daemon is running")
