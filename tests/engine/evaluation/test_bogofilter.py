from contextlib import closing

import numpy as np
import pytest

from spamctl.engine.evaluation.bogofilter import Bogofilter, as_answer
from spamctl.engine.evaluation.filter_under_test import FilterUnderTest
from spamctl.engine.evaluation.measures import roc
from spamctl.engine.evaluation.variants import variant
from tests.support.mail import ham, stream


@pytest.fixture(autouse=True)
def installed(program):
    program("bogofilter")


def test_one_process_a_message_gives_the_scores_of_two(corpus_of):
    sure = ham(99, body=" ".join(f"word{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(200)))
    mail = [*stream(20), (sure, False), (sure, False), (sure, True), (sure, True), *stream(6, 20)]
    corpus = corpus_of(mail)
    with closing(Bogofilter(corpus)) as quick, closing(Bogofilter(corpus)) as plain:
        found = [quick.score_then_teach(n, spam) for n, (_, spam) in enumerate(mail)]
        expected = [
            FilterUnderTest.score_then_teach(plain, n, spam) for n, (_, spam) in enumerate(mail)
        ]
    assert found == expected
    assert found[22] == as_answer(b"0")


def test_bulk_commands_give_the_scores_of_single_ones(corpus_of):
    mail = [*stream(20, confusion=0.3), (ham(body="a\n\nFrom b\nc"), False), (b"", True)]
    corpus, every = corpus_of(mail), range(len(mail))
    with closing(Bogofilter(corpus)) as bulk, closing(Bogofilter(corpus)) as single:
        bulk.teach_all([(n, mail[n][1]) for n in every], lambda: None)
        for n in every:
            single.teach(n, mail[n][1])
        assert list(bulk.score_all(every)) == [single.score(n) for n in every]


def test_it_learns_obfuscated_mail(corpus_of):
    padding = (b"\n" + b" ".join(b"w%d" % n for n in range(200)), False)  # it skips short words
    corpus = variant(corpus_of([padding, *stream(80)]), "obfuscated")
    with closing(Bogofilter(corpus)) as tested:
        tested.teach_all([(n, corpus.labels[n]) for n in range(60)], lambda: None)
        scores = [score for score, _ in tested.score_all(range(60, 81))]
    assert roc(np.array(scores), corpus.labels[60:]).area_above == 0


def test_its_cutoff_is_the_score_of_spam():
    assert as_answer(b"name 0.9899")[0] < 5 <= as_answer(b"0.99")[0] < as_answer(b"1.0")[0] < 99
