"""Classifying and training a large mbox beside bogofilter, and the same through the Python API."""

import shutil
import time

from spamctl.engine.filter import Filter
from spamctl.engine.models.registry import METHODS

from .measure import medians, spamctl, table, train
from .peers import bogofilter, train_bogofilter
from .workloads import write_classes, write_mbox


def bulk(workload, folder, each_method=False):
    pairs, state, words = workload.bulk, folder / "state", folder / "words"
    taught, mbox = write_classes(folder, workload.taught), write_mbox(folder / "unseen", pairs)
    unseen = write_classes(folder / "classes", pairs)
    train(state, *taught)
    train_bogofilter(words, *taught)

    def afresh(trainer):
        shutil.rmtree(folder / "fresh", ignore_errors=True)
        return trainer(folder / "fresh", *unseen)

    def in_python():
        with Filter(state) as spam_filter:
            began = time.perf_counter()
            for raw, _ in pairs:
                spam_filter.classify(raw)
            return time.perf_counter() - began

    def row(name, ours, peer):
        return name, ours, len(pairs) / ours, peer, peer / ours

    def rows():
        ours, alone, python, peer = medians(
            3,
            lambda: spamctl(state, "classify", mbox),
            lambda: spamctl(state, "classify", "--jobs=1", mbox),
            in_python,
            lambda: bogofilter(words, "-T", "-I", mbox),
        )
        yield row("`classify`", ours, peer)
        yield row("`classify --jobs=1`", alone, peer)
        yield row("`Filter.classify`, one thread", python, peer)
        yield row("training", *medians(3, lambda: afresh(train), lambda: afresh(train_bogofilter)))
        for method in [name for name in METHODS if "-" not in name][1:] if each_method else ():
            options = "classify", "--method", method
            spamctl(state, *options, input=pairs[0][0])  # builds that method's models
            yield row(f"`classify --method {method}`", spamctl(state, *options, mbox), peer)

    columns = "", "seconds", "messages/s", "bogofilter's seconds", "× as fast"
    table(f"In bulk, {workload.name}: {len(pairs):,} messages", columns, rows())
