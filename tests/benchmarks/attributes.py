"""CPU time of the attributes of a message, and of fitting a tree beside scikit-learn's."""

import time

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from spamctl.engine.message import read
from spamctl.engine.models import registry
from spamctl.engine.models.base import Resources
from spamctl.engine.models.trees import _weights
from spamctl.engine.models.trees._words import find_words
from spamctl.engine.models.trees.ensembles import Fitter
from spamctl.engine.rules.rule_set import load_rules
from tests.support.tables import LEAVES, table_of

from .measure import table


def least_seconds(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def attribute_seconds(raws, repeats=3):
    """CPU seconds a message: `read` decodes text and links; `rules` and `words` come on top."""
    rules = load_rules()
    least = {}
    for _ in range(repeats):
        spent = dict.fromkeys(("read", "rules", "words"), 0.0)
        for raw in raws:
            start = time.thread_time()
            message = read(raw)
            message.text, message.links  # noqa: B018 (they are worked out on first use)
            decoded = time.thread_time()
            rules.hits(message)
            matched = time.thread_time()
            find_words(message)
            spent["words"] += time.thread_time() - matched
            spent["rules"] += matched - decoded
            spent["read"] += decoded - start
        least = {step: min(total, least.get(step, total)) for step, total in spent.items()}
    return {step: total / len(raws) for step, total in least.items()}


def attribute_matrix(lessons):
    """The default attributes of (raw, is_spam) pairs as an array of booleans, and the labels."""
    model = registry.create("nb", {}, Resources())
    for raw, spam in lessons:
        model.learn(read(raw), spam)
    model.refit(final=True)()
    packed = np.array([np.frombuffer(model.row(read(raw)), np.uint8) for raw, _ in lessons])
    x = np.unpackbits(packed, axis=1, count=len(model.attribute_names()), bitorder="little")
    return x.astype(bool), np.array([spam for _, spam in lessons])


def fit_seconds(x, y, repeats=3):
    """CPU seconds to grow a full tree by entropy, each from the layout that suits it best."""
    rows = table_of(x, y)
    weights = _weights.by_class(rows, 1, 1)
    floats = np.asfortranarray(x, dtype=np.float32)
    tree, hybrid = (Fitter(rows, LEAVES | {"bayes": bayes}, len(y)) for bayes in (False, True))
    jobs = {
        "tree": lambda: tree.boost(weights, 0, 1),
        "hybrid": lambda: hybrid.boost(weights, 0, 1),
        "scikit-learn": lambda: DecisionTreeClassifier(criterion="entropy").fit(floats, y),
    }
    return {name: least_seconds(job, repeats) for name, job in jobs.items()}


def attributes(workload, folder):
    lessons = (workload.taught + workload.unseen)[:10_000]
    steps = attribute_seconds([raw for raw, _ in lessons])
    table(
        f"Attributes, {workload.name}",
        ("", "µs a message"),
        [(k, v * 1e6) for k, v in steps.items()],
    )
    x, y = attribute_matrix(lessons)
    fits = fit_seconds(x, y)
    rows = [(name, s * 1e3, fits["scikit-learn"] / s) for name, s in fits.items()]
    table(f"Fitting {len(x):,} × {x.shape[1]}, {workload.name}", ("", "ms", "× as fast"), rows)
