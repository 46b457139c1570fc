"""When a rebuild falls due, which lessons it keeps, and in what order it learns them.

All of it is a pure function of counts, so that every journal, real or in memory, agrees.
"""

from collections.abc import Sequence

from .records import Entry, Tally

MIN_RUN = 16  # lessons of one class in a row that can be worth a rebuild
RUN_SHARE = 4  # a run is long at 1/4 of all lessons, or when it has doubled its class
RUN_BREAK = 32  # how much of a run one lesson of the other class cancels
WORK = 6  # rebuilds after runs cost at most this many lessons learned for each lesson taught
BULK_SHARE = 16  # one command that brings 1/16 of all lessons is followed by a rebuild
RELABEL_WORK = 5_000  # each relabel pays for this many lessons of the rebuild that undoes it
SLACK = 1.25  # a class is pruned when it has outgrown its limit by this factor
# The newest inferred lessons that a rebuild keeps, by their basis and whether they are spam.
INFERRED_KEPT = {
    ("reply", False): 4_000,
    ("trap", True): 2_000,
    ("verdict", False): 4_000,
    ("verdict", True): 4_000,
}
# They expire at a rebuild, which follows so many new ones, or a quarter of the site's lessons.
INFERRED_FRESH = 2_000


def taught(tally: Tally, spam: bool, relabel: bool) -> Tally:
    """The tally after one more lesson."""
    return Tally(
        tally.ham + (-relabel if spam else 1),
        tally.spam + (1 if spam else -relabel),
        max(0, tally.ham_run - RUN_BREAK) if spam else tally.ham_run + 1,
        tally.spam_run + 1 if spam else max(0, tally.spam_run - RUN_BREAK),
        tally.fresh + 1,
        tally.relabels + relabel,
        tally.credit + WORK,
        tally.inferred,
    )


def rebuilt(tally: Tally, ham: int, spam: int) -> Tally:
    """The tally after a rebuild that keeps so many lessons."""
    return Tally(ham, spam, credit=max(0, tally.credit - ham - spam))


def is_bulk(tally: Tally, added: int) -> bool:
    """Whether a command that has added so many lessons so far must be followed by a rebuild."""
    return tally.fresh > 0 and added >= max(MIN_RUN, tally.total // BULK_SHARE)


def is_due(tally: Tally, added: int, keep: int) -> bool:
    """Whether a rebuild follows the command that has just added so many lessons."""
    if is_bulk(tally, added) or 0 < keep * SLACK < max(tally.ham, tally.spam):
        return True
    if tally.relabels and tally.relabels * RELABEL_WORK + tally.fresh * RUN_SHARE >= tally.total:
        return True
    if not (tally.ham and tally.spam) or tally.credit < tally.total:
        return False
    return any(
        run >= max(MIN_RUN, min(count - run, tally.total // RUN_SHARE))
        for run, count in ((tally.ham_run, tally.ham), (tally.spam_run, tally.spam))
    )


def is_expiry_due(tally: Tally) -> bool:
    return tally.inferred >= max(INFERRED_FRESH, tally.total // RUN_SHARE)


def expired(entries: Sequence[Entry]) -> list[Entry]:
    """What a rebuild drops of inferred entries in journal order."""
    return [
        entry
        for kind, kept in INFERRED_KEPT.items()
        for entry in [one for one in entries if (one.basis, one.spam) == kind][:-kept]
    ]


def surplus(entries: Sequence[Entry], keep: int) -> list[Entry]:
    """What a rebuild prunes from entries in journal order: the oldest past `keep` in each class.

    The latest corrections outlast all other lessons, but may fill only half of their class, so
    that ordinary mail stays represented.
    """
    pruned = []
    for spam in (False, True):
        own = [entry for entry in entries if entry.spam == spam]
        spared = {entry.seq for entry in [e for e in own if e.corrected][-(keep // 2) :]}
        pruned += [entry for entry in own if entry.seq not in spared][: max(0, len(own) - keep)]
    return pruned


def interleave(entries: Sequence[Entry]) -> list[Entry]:
    """Spread each class evenly over the whole, keeping the order within it."""
    ham = [entry for entry in entries if not entry.spam]
    spam = [entry for entry in entries if entry.spam]
    # The i-th of n belongs at (i + 1/2) / n. Multiplying through keeps that in whole numbers.
    places = [(2 * i + 1) * len(spam) for i in range(len(ham))]
    places += [(2 * i + 1) * len(ham) for i in range(len(spam))]
    both = ham + spam
    return [both[i] for i in sorted(range(len(both)), key=places.__getitem__)]


def rebuild_order(entries: Sequence[Entry]) -> list[Entry]:
    """Taught lessons are interleaved. Inferred ones keep their places, which caution counts on."""
    taught = iter(interleave([entry for entry in entries if not entry.basis]))
    return [entry if entry.basis else next(taught) for entry in entries]
