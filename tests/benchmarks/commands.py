"""Every other command, on a journal of the usual size and of ten times that."""

import sys
import time
from itertools import count

from tests.support import mail
from tests.support.daemon import Daemon

from .measure import medians, run, spamctl, table, train
from .workloads import write_classes

USUAL = 3_000
PROTOCOLS = "online", "kfold", "split-batch", "split-online"


def timings(pairs, folder, raw):
    state, exported, one = folder / "state", folder / "exported", folder / "one.eml"
    ham, spam = write_classes(folder, pairs)
    one.write_bytes(raw)
    yield "`train-ham`, `train-spam`", train(state, ham, spam)
    for name, *arguments in (
        ("explain", one),
        ("status",),
        ("lessons",),
        ("rules",),
        ("rebuild",),
        ("export", exported),
    ):
        yield f"`{name}`", spamctl(state, name, *arguments)
    yield "`import`", spamctl(folder / "imported", "import", exported)
    yield "`decode` of the ham", spamctl(state, "decode", ham)
    yield "`rules --ham --spam`", spamctl(state, "rules", "--ham", ham, "--spam", spam)
    began = time.perf_counter()
    with Daemon(folder, state) as daemon:
        daemon.check(raw)
        yield "daemon, from start to first verdict", time.perf_counter() - began
    (folder / "labelled").write_bytes(mail.labelled_mbox(pairs))
    for protocol in PROTOCOLS:
        options = folder / "labelled", "--protocol", protocol
        yield f"`evaluate --protocol {protocol}`", spamctl(state, "evaluate", *options)
    yield "`forget` of one", spamctl(state, "forget", input=pairs[0][0])


def commands(workload, folder):
    pairs, raw = workload.bulk, workload.taught[0][0]
    usual, large = (
        dict(timings(part, folder / name, raw))
        for name, part in (("usual", pairs[:USUAL]), ("large", pairs[: 10 * USUAL]))
    )
    rows = [(name, usual[name], large[name], large[name] / usual[name]) for name in usual]
    columns = "seconds", f"{USUAL:,} messages", f"{10 * USUAL:,}", "growth"
    table(f"Commands, {workload.name}", columns, rows)

    state, numbers = folder / "large" / "state", count()
    spamctl(state, "rebuild")
    python, classify = medians(
        30,
        lambda: run(sys.executable, "-c", "import sqlite3"),
        lambda: spamctl(state, "classify", input=raw),
    )
    (teach,) = medians(30, lambda: spamctl(state, "train-ham", input=mail.ham(next(numbers))))
    times = {"`python -c 'import sqlite3'`": python, "`train-ham`": teach, "`classify`": classify}
    rows = [(name, 1000 * seconds, seconds / python) for name, seconds in times.items()]
    table(f"One message, with {10 * USUAL:,} lessons learned", ("", "ms", "× Python"), rows)


def evaluation(workload, folder):
    corpus = folder / "labelled"
    corpus.write_bytes(mail.labelled_mbox(workload.taught + workload.unseen))
    ours, peer = (
        spamctl(folder, "evaluate", corpus, "--protocol=online", "--order=time", "--method", method)
        for method in ("fusion", "bogofilter")
    )
    columns = "fusion's seconds", "bogofilter's", "share of its time"
    table(f"On-line `evaluate`, {workload.name}", columns, [(ours, peer, ours / peer)])
