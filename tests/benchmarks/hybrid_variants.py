"""The table of docs/hybrid.md: the share of messages that each variant gets wrong, 10-fold.

    python -m tests.benchmarks.hybrid_variants CORPUS...

A message counts as spam at the default threshold, odds of 9. A corpus of over 10,000 messages is
thinned to every twelfth. It does what `spamctl evaluate --protocol kfold` does, but reads each
message only once.
"""

import random
import sys
from itertools import islice
from pathlib import Path

from spamctl.engine.corpora import open_mail
from spamctl.engine.engine import Engine, new_model
from spamctl.engine.message import read
from spamctl.engine.settings import Learning, Scoring
from spamctl.engine.verdict import SPAM_SCORE

FOLDS = 10
QUESTIONS = [
    {},
    {"leaf_lessons": -1},
    {"leaf_lessons": 20},
    {"leaf_attributes": 200},
    {"leaf_attributes": 50},
]
VARIANTS = [
    ("nb", {}),
    ("tree", {}),
    ("hybrid", {"chi": 0.5, "shrinkage": 0}),
    *(("hybrid", {"ensemble": 1} | question) for question in QUESTIONS),
    *(("hybrid", question) for question in QUESTIONS),
]


def shuffled_lessons(corpus):
    step = 12 if next(islice(open_mail(corpus), 10_000, None), None) else 1
    lessons = [(read(mail.raw), mail.spam) for mail in islice(open_mail(corpus), 0, None, step)]
    random.Random(0).shuffle(lessons)
    return lessons


def mistakes(lessons, method, parameters):
    """False positives and false negatives."""
    wrong = [0, 0]
    for fold in range(FOLDS):
        engine = Engine(new_model(Learning(method, parameters)), Scoring())
        engine.learn_batch(lesson for n, lesson in enumerate(lessons) if n % FOLDS != fold)
        for message, spam in lessons[fold::FOLDS]:
            wrong[spam] += (engine.classify(message).score >= SPAM_SCORE) != spam
    return wrong


def main(corpora):
    for corpus in corpora:
        lessons = shuffled_lessons(corpus)
        print(f"{corpus.name}: {len(lessons):,} messages")
        for method, parameters in VARIANTS:
            flagged, missed = mistakes(lessons, method, parameters)
            share = (flagged + missed) / len(lessons)
            print(f"  {share:6.2%} ({flagged} + {missed})  {method} {parameters}", flush=True)


if __name__ == "__main__":
    main(map(Path, sys.argv[1:]))
