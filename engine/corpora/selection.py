"""Of mail that a person calls ham or spam, leave out what its own labels say is not.

A corpus's layout always holds. A sender can write a label field, so those hold only in a mailbox
file that was labelled as a whole, as Google Takeout's is: never in a single message, a Maildir, or
a mailbox in which just some messages have one.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import attrgetter

from ..message import split_fields
from .labels import GMAIL, X_LABEL, Label, LeftOut, above_received, from_header
from .mail import Mail

SAMPLE, SAMPLE_BYTES = 100, 32 << 20  # a mailbox is judged by its first messages
FEW = 20  # messages, all of which one sender might have written


def selected(mail: Iterable[Mail], spam: bool, left_out: Counter[LeftOut]) -> Iterator[Mail]:
    """The mail that may be taken for spam, or for ham. The rest is counted in `left_out`."""
    for mailbox, messages in groupby(mail, attrgetter("mailbox")):
        for one, label in (by_field if mailbox else by_layout)(messages):
            if label is None or label is spam:
                yield one
            elif isinstance(label, LeftOut):
                left_out[label] += 1
            else:
                left_out[LeftOut.SPAM if label else LeftOut.HAM] += 1


def by_layout(messages: Iterator[Mail]) -> Iterator[tuple[Mail, Label | None]]:
    return ((mail, mail.spam) for mail in messages)


def by_field(mailbox: Iterator[Mail]) -> Iterator[tuple[Mail, Label | None]]:
    """The label is None throughout a mailbox that is not labelled."""
    sample, size = [], 0
    for mail in mailbox:
        sample.append(mail)
        size += len(mail.raw)
        if len(sample) == SAMPLE or (size > SAMPLE_BYTES and len(sample) > 1):
            break
    field = label_field(sample)
    for mail in chain(sample, mailbox):
        yield mail, label_in(mail, *field) if field else None


def label_field(sample: list[Mail]) -> tuple[bytes, bool] | None:
    """The name of the field that labels a mailbox, and whether it stands above Received."""
    if len(sample) < 2:
        return None
    for name in (GMAIL, X_LABEL):
        if 2 * len(labels_in(sample, name, on_top=True)) > len(sample):
            return name, True
    # Mutt and scripts add the field at the end of the header, where a sender's would stand too.
    found = labels_in(sample, X_LABEL, on_top=False)
    if 10 * len(found) >= 9 * len(sample) and (len(found) > FEW or {False, True} <= set(found)):
        return X_LABEL, False
    return None


def labels_in(sample: list[Mail], name: bytes, on_top: bool) -> list[Label]:
    labels = (label_in(mail, name, on_top) for mail in sample)
    return [label for label in labels if label is not LeftOut.MISSING]


def label_in(mail: Mail, name: bytes, on_top: bool) -> Label:
    fields = split_fields(mail.raw)
    return from_header(above_received(fields) if on_top else fields, name)
