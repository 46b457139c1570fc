from datetime import timedelta

import pytest

from spamctl.engine.corpora.dates import delivery_time
from spamctl.engine.errors import DataError
from spamctl.engine.evaluation.gather import Sources, gather
from spamctl.engine.evaluation.variants import is_obfuscated, variant
from spamctl.engine.message import split_fields
from tests.support.mail import START, ham, labelled_mbox, mbox, spam, stream, write_files


@pytest.fixture
def gathered(tmp_path):
    def gathered(corpus=None, ham=None, spam=None, labels=None, **options):
        def path(name, content):
            return (write_files(tmp_path, {name: content}) / name,) if content else ()

        label_file = path("labels", labels)[0] if labels else None
        paths = path("corpus", corpus), path("ham", ham), path("spam", spam)
        return gather(Sources(*paths, label_file=label_file, **options))

    return gathered


def pairs(corpus):
    return [(corpus.raw(index), label) for index, label in enumerate(corpus.labels)]


def on_days(make, days, **options):
    return [make(n, when=START + timedelta(days=day), **options) for n, day in enumerate(days)]


def test_x_label_gives_the_label_and_is_removed_keeping_file_order(gathered):
    mail = stream(6)[::-1]
    assert pairs(gathered(labelled_mbox(mail))) == mail


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_named_header_is_removed_wherever_and_however_it_is_written(gathered, newline):
    marked = [
        ham().replace(b"To:", b"x-VERDICT:\n No, score=1\nTo:"),
        spam(headers=["X-Verdict : YES", "X-Label: ham"]),
    ]
    corpus = gathered(mbox(marked).replace(b"\n", newline), label_header="X-Verdict", order="file")
    assert [(raw.replace(newline, b"\n"), label) for raw, label in pairs(corpus)] == [
        (ham(), False),
        (spam(), True),
    ]


def test_unlabelled_and_doubly_labelled_mail_is_left_out_and_counted(gathered):
    odd = [
        ham(8),
        ham(9, headers=["X-Label: work"]),
        ham(headers=["X-Label: ham", "X-Label: spam"]),
    ]
    corpus = gathered(labelled_mbox(stream(4)) + mbox(odd))
    assert len(corpus) == 4
    assert [note[-2] for note in corpus.notes] == ["2", "1"]


def test_takeout_is_put_in_order_without_what_was_not_received(gathered):
    names = ["Inbox,Opened", "Spam,Unread", "Sent", "Drafts", "Chat", '"Spam, reports",Archived']
    corpus = gathered(
        mbox(ham(n, headers=[f"X-Gmail-Labels: {names[n]}"]) for n in reversed(range(6)))
    )
    assert pairs(corpus) == [(ham(0), False), (ham(1), True), (ham(5), False)]


def message_id(raw):
    return dict(split_fields(raw))[b"message-id"]


@pytest.mark.parametrize(
    "labels",
    [
        b"ham\nspam\nham\n",
        b"\xef\xbb\xbflabel\r\nHAM\r\n\r\nSpam\r\nham",
        b'file;label\n"corpus:3";ham\ncorpus:2;spam\ncorpus:1;ham\n',
        b"".join(b"%s %s\n" % (b"spam" if s else b"ham", message_id(r)) for r, s in stream(3)),
    ],
)
def test_a_label_file_goes_by_order_name_or_message_id(gathered, labels):
    assert pairs(gathered(mbox(raw for raw, _ in stream(3)), labels=labels)) == stream(3)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (b"ham\nspam\n", "2 labels for 3 messages"),
        (b"1\n0\n1\n", "line 2"),
        (b"ham a\nspam a\n", "both ham and spam"),
        (b"ham a\nspam b\n", "names no file"),
    ],
)
def test_a_label_file_that_does_not_fit_is_refused(gathered, labels, cause):
    with pytest.raises(DataError, match=cause):
        gathered(mbox(raw for raw, _ in stream(3)), labels=labels)


def test_ham_and_spam_are_merged_by_received_not_by_date(gathered):
    forged = [
        raw.replace(b"Date: Mon, 04 Mar 2024", b"Date: 1 Jan 1999") for raw in map(spam, (3, 1))
    ]
    corpus = gathered(ham=mbox([ham(0), ham(2), ham(4)]), spam=mbox(forged))
    assert corpus.labels.tolist() == [False, True, False, True, False]


@pytest.mark.parametrize(
    ("header", "envelope", "expected"),
    [
        (b"Received: by a\nReceived: by b; 1 Jan 2020 01:00 +0100\n", b"", 1_577_836_800),
        (b"Received: by a; junk\nDate: 1 Jan 2020 00:00:00\n", b"", 1_577_836_800),
        (b"Date: 1 Jan 99999 00:00\n", b"From a Wed Jan  1 00:00:00 2020", 1_577_836_800),
        (b"Date: 1 Jan 1970 00:00:00 +0000\n", b"", None),
    ],
)
def test_delivery_time_falls_back_in_turn(header, envelope, expected):
    assert delivery_time(split_fields(header), envelope) == expected


def test_years_of_ham_beside_a_month_of_spam_are_cut_to_their_overlap(gathered):
    sources = {
        "ham": mbox(on_days(ham, range(0, 1000, 10))),
        "spam": mbox(on_days(spam, [3, *range(960, 990)])),  # one has a wrong date
    }
    corpus = gathered(**sources)
    assert (len(corpus), corpus.labels.sum()) == (33, 30)
    assert "only their overlap is evaluated: 33 of 131" in corpus.notes[0]
    assert len(gathered(**sources, whole_period=True)) == 131


def test_like_periods_are_kept_whole(gathered):
    corpus = gathered(ham=mbox(on_days(ham, range(90))), spam=mbox(on_days(spam, range(20, 99))))
    assert (len(corpus), corpus.notes) == (169, ())


def test_mail_stored_by_class_is_put_in_order_of_delivery(gathered):
    assert pairs(gathered(labelled_mbox(sorted(stream(8), key=lambda pair: pair[1])))) == stream(8)


@pytest.mark.parametrize(
    ("sources", "advice"),
    [
        ({"corpus": mbox([ham(), spam()])}, "--ham and --spam"),
        ({"ham": mbox([ham()])}, "add some with --spam"),
        ({"corpus": labelled_mbox([(spam(), True)])}, "add some with --ham"),
        ({"corpus": labelled_mbox(stream(2)), "label_header": "X-Class"}, "no X-Class header"),
        ({"ham": mbox(on_days(ham, [0, 1])), "spam": mbox(on_days(spam, [99]))}, "--whole-period"),
    ],
)
def test_unusable_mail_gets_advice(gathered, sources, advice):
    with pytest.raises(DataError, match=advice):
        gathered(**sources)


def test_the_digest_follows_text_labels_and_order_but_not_the_container(gathered):
    mail = stream(4)
    digest = gathered(labelled_mbox(mail)).digest
    apart = {"ham": mbox(r for r, s in mail if not s), "spam": mbox(r for r, s in mail if s)}
    assert gathered(**apart).digest == digest
    for other in (mail[::-1], [(raw, not label) for raw, label in mail], stream(4, start=2)):
        assert gathered(labelled_mbox(other)).digest != digest


def test_variants_keep_only_words_and_then_number_them(gathered):
    raw = b"Subject: Hi, you!\nContent-Transfer-Encoding: base64\n\nPGI+eW91PC9iPiA0Mg==\n"
    corpus = gathered(labelled_mbox([(raw, False), (b"To: you\n\nHi\n", True)]), order="file")
    tokenized, obfuscated = variant(corpus, "tokenized"), variant(corpus, "obfuscated")
    assert tokenized.raw(0) == (
        b"Subject: Subject Hi you Content Transfer Encoding base64\n\nb you b 42\n"
    )
    assert obfuscated.raw(0) == b"Subject: 1 2 3 4 5 6 7\n\n8 3 8 9\n"
    assert obfuscated.raw(1) == b"Subject: 10 3\n\n2\n"
    assert (is_obfuscated(tokenized), is_obfuscated(obfuscated)) == (False, True)
