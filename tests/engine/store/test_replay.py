import gc
import random
import weakref

from spamctl.engine.engine import Engine, new_model
from spamctl.engine.journal import schedule
from spamctl.engine.live import loader
from spamctl.engine.message import read
from spamctl.engine.settings import Learning, Scoring
from spamctl.engine.store.replay import Replay
from tests.support import mail
from tests.support.site import PROBES, SMALL


def new_replay(keep=50_000, learning=SMALL):
    return Replay(lambda: Engine(new_model(learning), Scoring()), keep)


def lesson(raw, spam):
    return read(raw, identify=True), spam, lambda: read(raw)


def test_it_scores_exactly_as_a_live_filter_does_across_restarts(any_site, monkeypatch):
    monkeypatch.setattr(schedule, "RELABEL_WORK", 40)
    any_site.configure(keep=100)
    rng = random.Random(3)
    stream = [(mail.ham(n, confusion=0.3), False) for n in range(1_000, 1_025)]
    stream += [(mail.spam(n, confusion=0.3), True) for n in range(1_000, 1_025)]
    stream += mail.stream(230, confusion=0.3)
    for at in range(0, 100, 3):  # corrections of a verdict, which pruning spares
        raw, spam = stream[at]
        stream[at] = b"X-Spam-Status: %s\n%s" % (b"No" if spam else b"Yes", raw), spam
    for at in range(60, 200, 20):  # repeats and relabels
        stream.insert(at, (stream[rng.randrange(at)][0], rng.random() < 0.5))
    replay = new_replay(keep=100)
    for start in range(0, len(stream), 15):
        with any_site.filter(brief=start % 2) as live:
            for raw, spam in stream[start : start + 15]:
                assert live.classify(raw) == replay.classify(read(raw))
                live.train(raw, spam)
                replay.teach(*lesson(raw, spam))
    assert replay.rebuilds >= 3
    assert replay.engine.ham + replay.engine.spam < 250  # it has pruned


def test_bulk_commands_score_as_they_do_in_a_live_filter(site, monkeypatch):
    monkeypatch.setattr("spamctl.engine.training.trainer.BATCH_LESSONS", 70)
    replay = new_replay()
    for spam, count in ((False, 200), (True, 150), (False, 5), (True, loader.STALE)):
        pairs = [(mail.message(count * 1_000 + n, spam), spam) for n in range(count)]
        site.train(pairs)
        replay.teach_all(lesson(*pair) for pair in pairs)
        assert site.scores() == [replay.classify(read(raw)).score for raw in PROBES]


def test_all_ham_and_then_all_spam_is_the_same_as_interleaved():
    stream = mail.stream(100)
    sorted_by_class, mixed = new_replay(), new_replay()
    for label in (False, True):
        sorted_by_class.teach_all(lesson(*pair) for pair in stream if pair[1] == label)
    for pair in stream:
        mixed.teach(*lesson(*pair))
    for raw in PROBES:
        assert sorted_by_class.classify(read(raw)) == mixed.classify(read(raw))


def test_a_relabel_takes_effect_before_its_rebuild(monkeypatch):
    monkeypatch.setattr(schedule, "RELABEL_WORK", 1)
    replay = new_replay(learning=Learning(memory_mb=32))
    raw = mail.spam(5_000)
    replay.teach_all(lesson(*pair) for pair in mail.stream(200))
    for spam in (False, True):
        replay.teach(*lesson(raw, spam))
        assert (replay.classify(read(raw)).kind == "spam") == spam
    assert (replay.rebuilds, replay.engine.ham, replay.engine.spam) == (1, 100, 101)


def test_it_holds_no_message_once_that_is_learned():
    replay, taught = new_replay(), lesson(mail.ham(1), False)
    reference = weakref.ref(taught[0])
    replay.teach(*taught)
    assert replay.engine.ham == 1
    del taught
    gc.collect()
    assert reference() is None
