import math
import subprocess
import sys

import pytest

from spamctl.engine.engine import Engine
from spamctl.engine.message import read
from spamctl.engine.models import registry
from spamctl.engine.models.base import Resources
from spamctl.engine.settings import Scoring
from tests.benchmarks.hybrid_variants import mistakes, shuffled_lessons
from tests.support import mail
from tests.support.rules import note


def lessons(count, start=0, confusion=0.35):
    return [(read(raw), spam) for raw, spam in mail.stream(count, start, confusion=confusion)]


TRAINING, TEST = lessons(400), lessons(200, 1_000)


def engine(method="hybrid", memory=32 << 20, **parameters):
    return Engine(registry.create(method, parameters, Resources(memory)), Scoring())


def fitted(method="hybrid", training=TRAINING, **parameters):
    made = engine(method, **parameters)
    made.learn_batch(training)
    return made.model


def scores(model, messages=TEST):
    return [model.score(message) for message, _ in messages]


def snapshot(model):
    return {name: memoryview(bytearray(array)) for name, array in model.state().items()}


@pytest.mark.parametrize("method", ["nb", "tree", "hybrid"])
def test_it_starts_at_even_odds_and_learns(method):
    assert set(scores(engine(method).model)) == {0}
    model = fitted(method, lessons(300, confusion=0.1))
    test = lessons(200, 1_000, confusion=0.1)
    assert sum((model.score(message) > 0) != spam for message, spam in test) <= 16


def test_at_chi_zero_the_hybrid_decides_as_the_tree_does_and_both_are_right():
    hybrid, tree = fitted(chi=0), fitted("tree", chi=0)
    assert hybrid.nodes == tree.nodes > 20
    assert scores(hybrid, TRAINING) == scores(tree, TRAINING)
    assert [s >= math.log(9) for s in scores(tree, TRAINING)] == [spam for _, spam in TRAINING]


def test_at_a_huge_chi_the_hybrid_is_naive_bayes():
    hybrid = fitted(chi=1e9)
    assert hybrid.nodes == 1
    assert scores(hybrid) == scores(fitted("nb"))


def test_a_higher_chi_gives_a_smaller_tree():
    sizes = [fitted("tree", chi=chi).nodes for chi in (0.5, 10, 30, 1e9)]
    assert sizes == sorted(set(sizes), reverse=True)


def test_class_weights_count_as_repeated_lessons():
    doubled = TRAINING + [lesson for lesson in TRAINING if lesson[1]]
    weighted = fitted("nb", attributes=0, spam_weight=2)
    assert scores(weighted) == pytest.approx(scores(fitted("nb", doubled, attributes=0)))


def test_a_prior_replaces_the_share_of_spam_among_the_lessons():
    shifted = [score + math.log(4) for score in scores(fitted("nb"))]
    assert scores(fitted("nb", prior=0.8)) == pytest.approx(shifted)


def test_learned_words_fill_the_attributes_up_and_come_from_lessons_alone():
    total = len(engine().model.rules) + 20
    made = engine(attributes=total)
    for _ in range(50):
        made.classify(note("unseenword"))
    made.learn_batch(TRAINING)
    names = made.model.attribute_names()
    assert len(set(names)) == total
    assert "text:unseenword" not in names


def test_leaf_counts_follow_every_lesson():
    made = engine("nb")
    made.learn_batch(TRAINING)
    message, before = TEST[0][0], made.model.attribute_names()
    score = made.model.score(message)
    made.learn(message, True)
    assert made.model.score(message) > score
    assert made.model.attribute_names() == before


def refits(model, stream):
    due = []
    for count, (message, spam) in enumerate(stream, 1):
        model.learn(message, spam)
        if install := model.refit(final=False):
            before = scores(model, TEST[:5])
            assert model.refit(final=False) and scores(model, TEST[:5]) == before
            install()
            due.append(count)
    return due


def test_it_refits_when_the_lessons_double_and_only_on_installing():
    assert refits(engine().model, TRAINING) == [16, 32, 64, 128, 256]


def test_with_a_window_it_follows_that_schedule_and_forgets_what_is_older():
    model = engine("tree", window=20, chi=0.5).model
    gift, lunch = note("gift"), note("lunch")
    stream = [(gift, True), (lunch, False)] * 30 + [(gift, False), (lunch, True)] * 10
    assert refits(model, stream) == list(range(1, 81))
    assert model.score(gift) < -4 and model.score(lunch) > 4


@pytest.mark.parametrize(
    ("method", "parameters"),
    [("nb", {}), ("tree", {"ensemble": 3, "chi": 10}), ("hybrid", {}), ("hybrid", {"best_of": 3})],
)
def test_a_restored_model_goes_on_exactly_as_the_original(method, parameters):
    original, copy = engine(method, **parameters), engine(method, **parameters)
    for message, spam in TRAINING[:100]:
        original.learn(message, spam)
    copy.restore(snapshot(original))
    for message, spam in TRAINING[100:300]:
        assert copy.classify(message) == original.classify(message)
        copy.learn(message, spam)
        original.learn(message, spam)
    assert snapshot(copy) == snapshot(original)


def test_a_damaged_state_is_refused_or_harmless():
    state = snapshot(fitted(chi=5))
    for name, array in state.items():
        for damaged in (array[:-4], memoryview(bytearray(b"\x7f" * len(array)))):
            model = engine(chi=5).model
            try:
                model.restore({**state, name: damaged})
            except ValueError:
                continue
            model.explain(TEST[0][0])
            model.learn(*TEST[0])
            model.refit(final=True)()
            assert math.isfinite(model.score(TEST[0][0]))
    with pytest.raises(ValueError, match="tree"):
        engine(chi=5).model.restore({**state, "tree0": state["tree0"][:-16]})


def test_memory_stays_within_its_bound():
    made = engine(memory=200_000, chi=0)
    made.learn_batch(lessons(2_000, confusion=0.5))
    assert made.model.size() == sum(array.nbytes for array in made.model.state().values())
    assert 100_000 < made.model.size() <= 200_000


def test_explain_gives_the_rules_hit_and_the_path():
    model = fitted("tree", [(note("click here"), True), (note("click there"), False)] * 9)
    reasons = model.explain(note("click here"))
    assert reasons.rules == (("CLICK_HERE", "Asks the reader to click"),)
    assert reasons.path == (("CLICK_HERE", True),)
    assert model.judge(note("click here")).rules == ("CLICK_HERE",)


def test_learning_and_scoring_do_not_import_numpy():
    program = """if True:
        import sys
        from spamctl.engine.message import read
        from spamctl.engine.models import base, registry
        model = registry.create("hybrid", {}, base.Resources(rules=()))
        for n in range(20):
            model.learn(read(b"\\ngift" if n % 2 else b"\\nlunch"), bool(n % 2))
        model.refit(final=True)()
        sys.exit(model.score(read(b"\\ngift")) < 2 or "numpy" in sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_hybrid_gets_at_most_the_target_share_of_the_corpus_wrong(corpus):
    every = shuffled_lessons(corpus("spamassassin"))
    assert sum(mistakes(every, "hybrid", {})) <= 0.016 * len(every)
