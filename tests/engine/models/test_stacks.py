"""The methods built on a stack: `fusion`, `svm`, `lr`, `ppm` and `dmc`."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from spamctl.engine.engine import Engine, new_model
from spamctl.engine.errors import ConfigError
from spamctl.engine.message import read
from spamctl.engine.models.stack.sample import PASSAGE, PASSAGES
from spamctl.engine.models.views import view
from spamctl.engine.settings import Learning, Scoring
from tests.support import mail

METHODS = "fusion", "svm", "lr", "ppm", "dmc"
CAP = 16


def engine(pairs=(), method="fusion", **parameters):
    made = Engine(new_model(Learning(method, parameters, memory_mb=CAP)), Scoring())
    for raw, spam in pairs:
        made.learn(read(raw), spam)
    return made


def scores(model, pairs):
    return [model.classify(read(raw)).score for raw, _ in pairs]


def errors(model, pairs):
    return sum((model.classify(read(raw)).kind == "spam") != spam for raw, spam in pairs)


def copied(state):
    return {name: memoryview(bytearray(array)) for name, array in state.items()}


@pytest.fixture(scope="module")
def fusion():
    return engine(mail.stream(600, confusion=0.15))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_within_its_cap_and_goes_on_alike_from_its_state(method):
    first, second = engine(mail.stream(400, confusion=0.1), method), engine(method=method)
    for raw, spam in mail.stream(100, 5000):
        assert (first.classify(read(raw)).probability > 0.5) == spam
    assert sum(array.nbytes for array in first.state().values()) <= CAP << 20
    second.restore(copied(first.state()))
    for raw, spam in mail.stream(60, 400, confusion=0.4):
        assert first.classify(read(raw)) == second.classify(read(raw))
        first.learn(read(raw), spam)
        second.learn(read(raw), spam)


def test_all_of_fusions_members_together_stay_within_the_cap():
    state = engine(mail.stream(100, confusion=0.4), dmc=True).state()
    assert any("dmc/text" in name for name in state)
    assert sum(array.nbytes for array in state.values()) <= CAP << 20


@pytest.mark.parametrize("method", METHODS)
def test_scoring_changes_nothing_whatever_the_threads(method):
    model, unseen = (
        engine(mail.stream(60, confusion=0.4), method),
        mail.stream(40, 900, confusion=0.5),
    )
    before = copied(model.state())
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(scores, [model] * 4, [unseen] * 4))
    assert found == [scores(model, unseen)] * 4
    assert all(bytes(array) == bytes(before[name]) for name, array in model.state().items())


def test_a_score_before_a_lesson_does_not_change_what_is_learned():
    pairs, scored = mail.stream(80, confusion=0.4), engine()
    for raw, spam in pairs:
        scored.classify(message := read(raw))
        scored.learn(message, spam)
    assert scores(scored, mail.stream(20, 900)) == scores(engine(pairs), mail.stream(20, 900))


def test_the_second_tier_is_asked_only_when_the_first_is_unsure(fusion):
    def asked(raw):
        return "ppm/text" in dict(fusion.classify(read(raw)).shares)

    assert not asked(mail.spam(5000))
    assert asked(b"Subject: something else entirely\n\nUnlike any lesson.")


def test_the_shares_and_the_passages_add_up_to_the_score(fusion):
    message = read(mail.spam(5000, confusion=0.5, body="Gewinn für Sie 中文 claim the agenda"))
    verdict, reasons = fusion.classify(message), fusion.explain(message)
    shares = dict(verdict.shares)
    assert verdict.score == pytest.approx(2.8028 + sum(shares.values()), abs=1e-3)
    assert sum(passage.weight for passage in reasons.passages) == pytest.approx(
        sum(share for name, share in shares.items() if "/" in name), abs=0.05
    )
    weights = {p.text.strip(): p.weight for p in reasons.passages if p.view == "text"}
    assert weights["claim"] > 0 > weights["agenda"]
    assert "中文" in weights


@pytest.mark.parametrize("where", ["before", "after", "both"])
def test_padding_does_not_push_spam_out_of_the_window(fusion, where):
    padding = " ".join(random.Random(1).choices(mail.HAM_WORDS.split(), k=20_000))
    pieces = [padding * (where != "after"), mail.SPAM_WORDS, padding * (where != "before")]
    passages = fusion.explain(read(mail.spam(5000, body=" ".join(pieces)))).passages
    window = "".join(passage.text for passage in passages if passage.view == "text")
    assert mail.SPAM_WORDS in window
    assert len(window) < 1.2 * PASSAGE * PASSAGES


def test_stuffing_does_not_push_the_sender_out_of_the_header_view():
    stuffing = [f"X-Filler-{n}: {'good words ' * 9}" for n in range(500)]
    header = view(read(mail.spam(1, headers=stuffing)), "header")
    assert b"offers.example.net>" in header and b"Subject:" in header
    assert len(header) < 2000


def test_the_header_view_says_nothing_of_when_mail_was_sent():
    early, late = (mail.ham(1, when=mail.START + timedelta(days=d, seconds=d)) for d in (0, 4321))
    assert view(read(early), "header") == view(read(late), "header")


def test_it_learns_a_script_without_spaces():
    def chinese(number):
        rng, spam = random.Random(number), number % 2 == 1
        words = "发票 代开 优惠 免费 中奖" if spam else "会议 论文 老师 同学 明天"
        body = "".join(rng.choices([*words.split(), *"的了是在我有和就不人"], k=60))
        return b"Content-Type: text/plain; charset=gb2312\n\n" + body.encode("gbk"), spam

    assert errors(engine(map(chinese, range(400))), map(chinese, range(400, 500))) == 0


def test_one_lesson_mends_even_a_confident_mistake():
    model = engine(mail.stream(200))
    for raw, spam in ((mail.spam(5001), False), (mail.ham(5002), True)):
        assert errors(model, [(raw, spam)]) == 1
        model.learn(read(raw), spam)
        assert errors(model, [(raw, spam)]) == 0
    assert errors(model, mail.stream(100, 6000)) <= 5


def test_a_bad_parameter_is_named():
    with pytest.raises(ConfigError, match=r"ppm.*order"):
        engine(method="ppm", order=7)
