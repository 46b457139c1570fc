"""The parts of docs/accuracy.md on a site where people teach seldom, and self-training is on."""

import random
import tempfile
from pathlib import Path

import numpy as np

from spamctl.engine.evaluation.feedback import parse_regime, plan_feedback
from spamctl.engine.evaluation.gather import Sources, gather
from spamctl.engine.message import read
from spamctl.engine.training.contacts import message_id, reply_addresses
from spamctl.engine.verdict import SPAM_SCORE
from tests.support import mail
from tests.support.daemon import Daemon

from .hardships import with_parts
from .pages import markdown
from .workloads import labelled

CORPORA = "spamassassin", "csdmc2010", "trec07p", "nvdimm"
FIRST = 8_000  # messages
SEEDS = range(3)  # which mistakes are moved, and which mail is answered
USERS = 10
UNANSWERED = {
    "no answers, no lessons": "none",
    "no answers, no rescues, 30% of missed spam moved": "spam-reports,partial=0.3,delay=100",
}
ATTACK_EVERY = 9  # messages, so that a tenth of the traffic is the attacker's
BORROWED = 1_500  # bytes of the other class's text in each of its messages


def rates(runs):
    """Ham flagged / spam missed, in per cent, pooled over (labels, flagged) pairs."""
    spam, flagged = (np.concatenate(columns) for columns in zip(*runs, strict=True))
    return f"{100 * flagged[~spam].mean():.2f} / {100 - 100 * flagged[spam].mean():.1f}"


def over_seeds(run, options, method="fusion", seeds=SEEDS, counted=lambda indices: slice(None)):
    found = [run(f"{options} --seed {seed}", method)[0][1] for seed in seeds]
    return rates(
        (one.labels[counted(one.indices)], one.scores[counted(one.indices)] >= SPAM_SCORE)
        for one in found
    )


def people(run):
    cells = {}
    for name in CORPORA:
        first = f"{name} --limit {FIRST} --feedback"
        cells["`people`", name] = over_seeds(run, f"{first} people")
        cells["`people`, bogofilter", name] = over_seeds(run, f"{first} people", "bogofilter", [0])
        cells["`people`, self-training off", name] = over_seeds(
            run, f"{first} people,traffic=false"
        )
        cells["`nobody`, the whole corpus", name] = over_seeds(run, f"{name} --feedback nobody")
        for row, regime in UNANSWERED.items():
            cells[row, name] = over_seeds(run, f"{first} {regime},traffic", seeds=[0])
    run.commands = {f"spamctl evaluate CORPUS --limit {FIRST} --feedback people --seed N": None}
    yield markdown(cells, "% of ham flagged / % of spam missed")


def more_reports(run):
    cells = {}
    for name in CORPORA:
        for share in (0, 0.1, 0.3, 0.6, 1):
            regime = "people" if share == 0.3 else f"people,moved={share}"
            cells[f"{share:.0%}", name] = over_seeds(
                run, f"{name} --limit {FIRST} --feedback {regime}"
            )
    run.commands.clear()
    yield markdown(cells, "missed spam that is moved")


def poisoned(pairs, start, as_spam, rng):
    """(raw, label) pairs, with a message of the attacker's after every ninth from `start` on.

    Each is an earlier message of one class with text from an earlier one of the other, under a
    new Message-ID. Its label is None: nobody reports or answers it.
    """
    seen = {False: [], True: []}
    for number, (raw, spam) in enumerate(pairs):
        yield raw, spam
        seen[spam].append(raw)
        if number >= start and number % ATTACK_EVERY == 0:
            own, other = (read(rng.choice(seen[side][-300:])) for side in (as_spam, not as_spam))
            text = own.text + b"\n" + other.text[:BORROWED].decode(errors="ignore").encode()
            yield (
                b"Message-ID: <%d@example.net>\n%s"
                % (number, with_parts(own.fields, (b"plain", text))),
                None,
            )


def poisoning(run):
    cells = {}
    for name in CORPORA:
        pairs = labelled(run.corpora / name)[:FIRST]
        labels = np.array([spam for _, spam in pairs])
        start = max(np.flatnonzero(labels == side)[99] for side in (False, True)) + 1
        cells["no attack", name] = over_seeds(run, f"{name} --limit {FIRST} --feedback people")
        for row, as_spam in (
            ("ham that carries spam's words", False),
            ("spam that carries ham's", True),
        ):
            traffic = list(poisoned(pairs, start, as_spam, random.Random(1)))
            folder = run.kept / f"{name}-poisoned-{int(as_spam)}"
            # A TREC index withholds a label that starts with a capital from the filter.
            words = [{False: "ham", True: "spam", None: "Spam"}[spam] for _, spam in traffic]
            index = "".join(f"{word} {number}\n" for number, word in enumerate(words))
            files = {str(number): raw for number, (raw, _) in enumerate(traffic)}
            mail.write_files(folder, files | {"index": index.encode()})
            is_real = np.array([spam is not None for _, spam in traffic])
            options = f"{folder} --feedback people"
            cells[row, name] = over_seeds(run, options, counted=is_real.__getitem__)
    run.commands.clear()
    yield markdown(cells, "% of ham flagged / % of spam missed")


def through_the_milter(run, name="csdmc2010"):
    """The same draws as `evaluate`, with a real daemon, `train-* --user` and logged-in answers."""
    corpus, regime = gather(Sources((run.corpora / name,), limit=FIRST)), parse_regime("people")
    plan, flagged = plan_feedback(regime, corpus, seed=0), {}
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(folder)
        for spam in (False, True):
            start = {str(at): corpus.raw(at) for at in plan.start[0] if plan.told[at] == spam}
            path = mail.write_files(Path(folder, str(spam)), start)
            teach(daemon, spam, path)
        with daemon:
            for at in range(plan.first, len(corpus)):
                # From loopback, so that the corpus's own Received fields say where it came from.
                reply = daemon.check(corpus.raw(at), name="localhost", ip="127.0.0.1")
                flagged[at] = reply.header("X-Spam-Flag") == "YES"
                if (due := at - regime.delay) < plan.first:
                    continue
                user, spam = f"user{due % USERS}@example.com", bool(plan.told[due])
                if plan.offered[due] and flagged[due] != spam:
                    teach(daemon, spam, f"--user={user}", input=corpus.raw(due))
                if plan.answered[due]:
                    answer(daemon, user, read(corpus.raw(due)))
    cells = {
        ("the milter", name): rates([(corpus.labels[plan.first :], np.array([*flagged.values()]))]),
        ("`evaluate`", name): over_seeds(
            run, f"{name} --limit {FIRST} --feedback people", seeds=[0]
        ),
    }
    run.commands.clear()
    yield markdown(cells, "% of ham flagged / % of spam missed")


def teach(daemon, spam, *arguments, **options):
    command = "train-spam" if spam else "train-ham"
    done = mail.cli(*daemon.options, command, *arguments, **options)
    assert done.returncode == 0, done.stderr


def answer(daemon, user, message):
    recipients = [address.decode(errors="replace") for address in reply_addresses(message)[:1]]
    raw = b"From: %s\nIn-Reply-To: <%s>\n\nThanks.\n" % (
        user.encode(),
        message_id(message.parts[0]),
    )
    if not recipients:  # it has no address to answer
        return
    with daemon.client() as client:
        client.check(raw, sender=user, recipients=recipients, login=user)
