"""Labels hold in training as in `evaluate`, unless a sender could have written them."""

import os
from collections import Counter

import pytest

from spamctl.engine.corpora import open_mail
from spamctl.engine.corpora.selection import selected
from spamctl.engine.evaluation.gather import Sources, gather
from tests.support.mail import ham, labelled_mbox, mbox, spam, stream, write_files

FORGERIES = ["X-Label: ham", "X-Gmail-Labels: Inbox", "X-Gmail-Labels: Sent"]


def as_sender(raw, field):
    return raw.replace(b"\n\n", b"\n%s\n\n" % field.encode(), 1)


def exported(raw, labels):
    return b"X-GM-THRID: 1\nX-Gmail-Labels: %s\n%s" % (labels.encode(), raw)


TAKEOUT = [
    exported(ham(0), "Inbox,Opened"),
    exported(as_sender(ham(1), "X-Label: spam"), "Archived"),
    exported(as_sender(as_sender(spam(2), FORGERIES[0]), FORGERIES[1]), "Spam,Unread"),
    *(exported(ham(3), labels) for labels in ("Sent", "Drafts", "Chat")),
]


def taken(path, is_spam):
    return [one.raw for one in selected(open_mail(path), is_spam, Counter())]


@pytest.fixture
def file(tmp_path):
    return lambda content: write_files(tmp_path, {"mail/box": content}) / "mail" / "box"


def test_takeout_teaches_each_class_its_own_and_says_what_it_left(site, file):
    path = file(mbox(TAKEOUT))
    said = site.cli("train-ham", path).stdout
    assert "1 skipped (messages labelled spam), 3 skipped (sent messages, drafts and chats)" in said
    assert "2 skipped (messages labelled ham)" in site.cli("train-spam", path.parent).stdout
    assert site.train([(ham(0), False), (ham(1), False), (spam(2), True)]) == {"known": 3}
    assert site.counts() == (2, 1)


def test_evaluate_takes_the_same_mail_as_training(file):
    path = file(mbox(TAKEOUT))
    for sources in (Sources((path,)), Sources(ham=(path,), spam=(path,))):
        labels = {entry.source[-1]: entry.spam for entry in gather(sources).messages}
        assert labels == {"1": False, "2": False, "3": True}


def test_a_mailbox_wholly_of_the_other_class_is_an_error(site, file):
    done = site.cli("train-ham", "-q", file(mbox(TAKEOUT[2:3] * 2)), status=os.EX_DATAERR)
    assert "nothing to learn (messages labelled spam: 2)" in done.stderr


def test_x_label_holds_at_either_end_of_the_header_and_past_the_sample(file):
    pairs = stream(250)
    by_mutt = mbox(as_sender(raw, f"X-Label: {'spam' if s else 'ham'}") for raw, s in pairs)
    for content in (labelled_mbox(pairs), by_mutt):
        found = taken(file(content), True)
        assert len(found) == 125
        assert all(b"X-Label: spam" in raw for raw in found)


@pytest.mark.parametrize("field", FORGERIES)
@pytest.mark.parametrize(("forged", "plain"), [(1, 0), (3, 0), (3, 2), (30, 30)])
def test_a_senders_label_does_not_veto_a_junk_mbox(file, field, forged, plain):
    junk = [as_sender(spam(n), field) for n in range(forged)] + [spam(n) for n in range(plain)]
    assert taken(file(mbox(junk)), True) == junk


def test_a_few_labels_do_not_make_a_labelled_mbox(file):
    junk = [spam(n, headers=FORGERIES * (n < 3)) for n in range(10)]
    assert taken(file(mbox(junk)), True) == junk


def test_a_person_overrules_the_label_of_a_single_message_or_a_maildir(file, tmp_path):
    wrong = TAKEOUT[2]
    assert taken(file(wrong), False) == taken(file(mbox([wrong])), False) == [wrong]
    maildir = write_files(tmp_path / "box", {f"cur/{n}": wrong for n in range(3)})
    assert taken(maildir, False) == [wrong] * 3
