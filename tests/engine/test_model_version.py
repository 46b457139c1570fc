"""Each method's scores on made-up mail, pinned to MODEL_VERSION.

Servers and snapshots agree only if the same lessons give the same models. After a change that
moves a score, raise MODEL_VERSION and pin them anew: `python -m tests.engine.test_model_version`.
"""

import json
import sys
from functools import cache
from pathlib import Path

import pytest

from spamctl.engine.corpora import open_mail
from spamctl.engine.engine import MODEL_VERSION, Engine, new_model
from spamctl.engine.message import read
from spamctl.engine.models.registry import METHODS
from spamctl.engine.settings import Learning, Scoring
from tests.support import mail

PINS = Path(__file__).with_name("pinned_scores.json")
SAMPLES = Path(__file__).resolve().parents[2] / "etc" / "sample.mbox"
BATCH, STRIDE = 150, 8


@cache
def lessons():
    samples = [(one.raw, b"X-Label: spam" in one.raw) for one in open_mail(SAMPLES)]
    return mail.stream(200, confusion=0.35) + samples + mail.stream(60, 200, confusion=0.45)


def scores(method):
    """A batch is learned, then the rest one by one. Some are scored just before their lesson."""
    engine = Engine(new_model(Learning(method=method, memory_mb=32)), Scoring())
    engine.learn_batch((read(raw), spam) for raw, spam in lessons()[:BATCH])
    found = []
    for number, (raw, spam) in enumerate(lessons()[BATCH:]):
        if number % STRIDE == 0:
            found.append(round(engine.classify(read(raw)).score, 6))
        engine.learn(read(raw), spam)
    return found


@pytest.mark.parametrize("method", METHODS)
def test_scores_change_only_with_the_model_version(method):
    pinned = json.loads(PINS.read_text())
    assert pinned["model_version"] == MODEL_VERSION
    assert scores(method) == pytest.approx(pinned[method], abs=1e-4)


if __name__ == "__main__":
    if PINS.exists() and json.loads(PINS.read_text())["model_version"] >= MODEL_VERSION:
        sys.exit("These scores are pinned already: raise MODEL_VERSION first.")
    pins = {"model_version": MODEL_VERSION} | {method: scores(method) for method in METHODS}
    lines = [f' "{name}": {json.dumps(value)}' for name, value in pins.items()]
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
