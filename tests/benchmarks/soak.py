"""Pass 200,000 messages over 100 connections while the daemon is trained and reloaded.

    .venv/bin/python -m tests.benchmarks.soak [--messages N] [--connections N]

The models change meanwhile, so no score can be foretold. Each message is instead known by its
Subject, which comes back if it is tagged; by its count of forged fields, which come back as
deletions; and by its Message-ID, which the log must show once, beside its queue id and the score
that the client was given.
"""

import argparse
import re
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from spamctl.engine.filter import Filter
from tests.support import mail
from tests.support.daemon import Daemon, status_words

CONFIG = '[policy]\nsubject_tag = "[SPAM]"\n'
# The models are small and soon full, so that their growth does not pass for a leak.
LEARNING = "[learning]\nmemory_mb = 16\n"
MOST_GROWTH = 10  # MB, from the second fifth of the run to the last
TEMPLATES = [raw for raw, _ in mail.stream(1_000, start=1_000_000)]
LOGGED = re.compile(r"(\w+): verdict=.* message-id=<(\d+)@soak> content=(\S+)")


def message(number):
    own = b"Subject: n%d\nMessage-ID: <%d@soak>\n" % (number, number)
    rest = re.sub(rb"(?m)^(?:Subject|Message-ID):.*\n", b"", TEMPLATES[number % len(TEMPLATES)])
    return b"X-Spam-Flag: NO\n" * (number % 3) + own + rest


def is_its_own(number, reply):
    is_spam = number % 2 == 1
    changes = [("x-spam-flag", index, b"") for index in range(number % 3, 0, -1)]
    changes += [("Subject", 1, b" [SPAM] n%d" % number)] * is_spam
    return reply.changed == changes and bool(reply.header("X-Spam-Flag")) == is_spam


def send(daemon, numbers, answers, wrong):
    """Up to 20 messages a connection, some of them after an aborted one."""
    for start in range(0, len(numbers), 20):
        with daemon.client(timeout=120) as client:
            for number in numbers[start : start + 20]:
                if number % 17 == 0:
                    client.begin()
                    client.send(message(number + 1))
                    client.abort()
                reply = client.check(message(number))
                score = status_words(reply.header("X-Spam-Status")).get("content")
                answers.append((reply.queue_id, str(number), score))
                if score and not is_its_own(number, reply):
                    wrong.append(number)


def disturb(daemon, done):
    """Teach, forget (which calls for a rebuild) and reload by turns. Returns how often."""
    rounds = 0
    while not done.wait(1):
        rounds += 1
        for command, make in [("train-ham", mail.ham), ("train-spam", mail.spam)]:
            mail.cli(*daemon.options, command, input=make(10_000 + rounds)).check_returncode()
        if rounds % 5 == 0:
            mail.cli(*daemon.options, "forget", input=mail.ham(10_000 + rounds)).check_returncode()
        assert daemon.reload(f"{LEARNING}{CONFIG}reject = {900 + rounds % 100}\n")
    return rounds


def soak(daemon, messages, connections):
    answers, wrong, sizes, done = [], [], [[] for _ in range(5)], threading.Event()
    process = psutil.Process(daemon.process.pid)
    with ThreadPoolExecutor(connections + 1) as pool:
        disturbing = pool.submit(disturb, daemon, done)
        shares = [range(first, messages, connections) for first in range(connections)]
        senders = [pool.submit(send, daemon, share, answers, wrong) for share in shares]
        while not all(sender.done() for sender in senders):
            sizes[min(len(answers) * 5 // messages, 4)].append(process.memory_info().rss >> 20)
            time.sleep(0.1)
        done.set()
        for sender in senders:
            sender.result()
        return (
            answers,
            wrong,
            [sorted(fifth)[len(fifth) // 2] for fifth in sizes],
            disturbing.result(),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--messages", type=int, default=200_000)
    parser.add_argument("--connections", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with Filter(Path(folder, "state")) as spam_filter:
            spam_filter.train_all(mail.stream(1_000))
        with Daemon(folder, config=LEARNING + CONFIG) as daemon:
            answers, wrong, sizes, rounds = soak(daemon, options.messages, options.connections)
        logged = LOGGED.findall(daemon.log)
        errors = daemon.log.count(" error: ")
        slowest = max(map(float, re.findall(r" ms=(\S+)", daemon.log)))
    scored = [answer for answer in answers if answer[2]]
    unlogged = len(set(scored) ^ set(logged)) + abs(len(scored) - len(logged))
    print(f"{len(answers):,} of {options.messages:,} answered; {len(wrong)} with another's verdict")
    print(f"{unlogged} at odds with the log; {errors} errors; {rounds} rounds of training, reloads")
    print(f"{len(answers) - len(scored)} unscored; the slowest decision took {slowest:,.0f} ms")
    print(f"median resident MB in each fifth: {', '.join(map(str, sizes))}")
    lost = options.messages - len(scored)
    return bool(lost or wrong or unlogged or errors or sizes[-1] - sizes[1] > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
