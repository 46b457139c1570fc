"""What several servers can ask of one PostgreSQL journal, with the default method.

    python -m tests.benchmarks.servers [--lessons 100000] [--corpus PATH] [--json]

It starts its own PostgreSQL, with fsync on, and everything shares this machine's cores.
"""

import argparse
import itertools
import json
import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path

from spamctl.engine.corpora import open_mail
from spamctl.engine.settings import Learning
from tests.support import mail
from tests.support.daemon import Daemon, wait_for
from tests.support.postgres import Postgres
from tests.support.site import Site

SINGLES = 500  # lessons that each trainer commits one by one
TRAINERS = (1, 4)
DELAYS = 50


def lessons(pool, start, count):
    """Distinct (raw, is_spam) pairs: the pool over and over, under new Message-IDs."""
    for number in range(start, start + count):
        raw, spam = pool[number % len(pool)]
        yield b"Message-ID: <%d@benchmark.example>\n%s" % (number, raw), spam


def read_pool(corpus):
    if corpus is None:
        return mail.stream(2_000, confusion=0.3)
    return [(one.raw, one.spam) for one in open_mail(corpus) if one.spam is not None]


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def train_singly(site, pairs):
    with site.filter() as trainer:
        for raw, spam in pairs:
            assert trainer.train(raw, spam) == {"new": 1}


def single_rate(site, batches):
    """Lessons a second, each in a transaction of its own, from one process for each batch."""
    context = multiprocessing.get_context("fork")
    trainers = [context.Process(target=train_singly, args=(site, pairs)) for pairs in batches]
    started = time.perf_counter()
    for trainer in trainers:
        trainer.start()
    for trainer in trainers:
        trainer.join()
        assert trainer.exitcode == 0
    return sum(map(len, batches)) / (time.perf_counter() - started)


def delays(teacher, node, pairs):
    """Seconds from the start of a lesson on one node until it is in use on another."""
    with teacher.filter() as trainer, node.filter() as following:
        following.follow()
        for number, (raw, spam) in enumerate(pairs):
            wait_for(lambda: following.position == teacher.head().position and not following.lag)
            time.sleep(number % 10 / 100)  # so as not to fall into step with the follower
            before, started = following.position, time.perf_counter()
            trainer.train(raw, spam)
            wait_for(lambda before=before: following.position > before)
            yield time.perf_counter() - started


def join_time(node):
    """From the start of a daemon until it has scored a message with all the lessons."""
    daemon = Daemon(node.folder, node.state, node.toml)
    try:
        seconds = timed(lambda: daemon.start().check(mail.spam(1)))
        assert node.status()["daemons"][0]["lag"] == 0
    finally:
        daemon.stop()
    return seconds


def measure(folder, url, pool, count):
    teacher, node = (Site(folder / name, Learning(), postgres=url) for name in ("teacher", "node"))
    starts = itertools.count(count, SINGLES)

    def more(number=SINGLES):
        return list(lessons(pool, next(starts), number))

    figures = {"lessons": count}
    figures["bulk lessons a second"] = count / timed(lambda: teacher.train(lessons(pool, 0, count)))
    figures["journal MB"] = teacher.status()["journal_bytes"] / (1 << 20)
    figures["seconds for a new node to join"] = join_time(node)
    figures["seconds for a node to restart"] = join_time(node)
    with node.filter() as behind:
        behind.refresh()
        for trainers in TRAINERS:
            rate = single_rate(teacher, [more() for _ in range(trainers)])
            figures[f"single lessons a second, {trainers} at a time"] = rate
        start = behind.position
        seconds = timed(behind.refresh)
        figures["lessons a second that a node learns"] = (behind.position - start) / seconds
    waits = list(delays(teacher, node, more(DELAYS)))
    figures["median seconds until a lesson is in use elsewhere"] = statistics.median(waits)
    figures["longest seconds until a lesson is in use elsewhere"] = max(waits)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--lessons", type=int, default=100_000, help="in the journal")
    parser.add_argument("--corpus", type=Path, help="labelled mail (default: made-up messages)")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    pool = read_pool(options.corpus)
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        figures = measure(Path(folder), postgres.new_journal(), pool, options.lessons)
    if options.json:
        print(json.dumps(figures))
    else:
        for name, value in figures.items():
            print(f"{name:<52} {value:>10,.{0 if value >= 100 else 2}f}")


if __name__ == "__main__":
    main()
