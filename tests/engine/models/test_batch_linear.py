import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from spamctl.engine.engine import Engine
from spamctl.engine.message import read
from spamctl.engine.models import registry
from spamctl.engine.models.base import Resources
from spamctl.engine.models.linear._words import word_ids
from spamctl.engine.models.linear.batch import decoded
from spamctl.engine.models.windowed import Window
from spamctl.engine.settings import Scoring
from tests.support.mail import stream

WORD = re.compile(rb"[0-9A-Za-z\x80-\xff]+")
LESSONS = [(read(raw), spam) for raw, spam in stream(260, confusion=0.4)]


def engine(method, **parameters):
    return Engine(registry.create(method, parameters, Resources()), Scoring())


@given(st.lists(st.sampled_from([b"a", b"B", b"7", b"\xc3\xa9", b" ", b"-", b"\0"])).map(b"".join))
def test_a_feature_is_a_distinct_run_of_letters_and_digits(text):
    assert word_ids(text) == b"".join(map(word_ids, dict.fromkeys(WORD.findall(text))))


@pytest.mark.parametrize("c", [0.01, 0.1, 10])
@pytest.mark.parametrize("method", ["lr-batch", "svm-batch"])
def test_margins_agree_with_scikit_learn(method, c):
    ours = engine(method, c=c, tolerance=1e-6)
    ours.learn_batch(LESSONS[:200])
    words = CountVectorizer(analyzer=lambda m: WORD.findall(b" ".join(decoded(m))), binary=True)
    features = words.fit_transform([message for message, _ in LESSONS])
    options = {"C": c, "tol": 1e-8, "max_iter": 100_000}
    theirs = (
        LinearSVC(loss="hinge", **options)
        if method == "svm-batch"
        else LogisticRegression(solver="liblinear", **options)
    ).fit(features[:200], [spam for _, spam in LESSONS[:200]])
    margins = np.array([ours.model.score(message) for message, _ in LESSONS])
    expected = theirs.decision_function(features)
    assert margins / ours.model.ODDS_PER_MARGIN == pytest.approx(expected, abs=1e-3)


def test_online_it_equals_a_batch_of_the_window():
    online, batch = engine("svm-batch", window=15), engine("svm-batch")
    for lesson in LESSONS[:40]:
        online.learn(*lesson)
    batch.learn_batch(LESSONS[25:40])
    assert online.classify(LESSONS[50][0]).score == batch.classify(LESSONS[50][0]).score


def test_a_restored_model_goes_on_as_the_original():
    original, restored = engine("lr-batch"), engine("lr-batch")
    original.learn_batch(LESSONS[:30])
    state = {name: memoryview(bytearray(array)) for name, array in original.state().items()}
    restored.restore(state)
    for message, spam in LESSONS[30:35]:
        assert restored.classify(message) == original.classify(message)
        restored.learn(message, spam)
        original.learn(message, spam)
    with pytest.raises(ValueError, match="do not match"):
        engine("lr-batch").restore({**state, "model.fitted.keys": memoryview(bytes(12))})


def test_the_window_follows_the_schedule_of_the_paper():
    window, fits = Window(), {}
    for seen in range(1, 12_001):
        window.add(b"%d" % seen, False)
        if examples := window.due(final=False):
            fits[seen] = len(examples), examples[-1][0]
            window.fitted()
    times = list(fits)
    assert times[:1003] == [*range(1, 1001), 1050, 1102, 1157]
    assert times[-1] - times[-2] == 500
    assert all(fit == (min(seen, 10_000), b"%d" % seen) for seen, fit in fits.items())


def test_a_batch_is_fitted_whole_within_the_memory_cap():
    window = Window(size=2, memory=50)
    for _ in range(9):
        window.add(bytes(10), True)
    assert len(window.due(final=True)) == 5
