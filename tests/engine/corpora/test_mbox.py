import bz2
import gzip
import io
import lzma
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamctl.engine.corpora import mbox as reader
from spamctl.engine.corpora import open_mail
from spamctl.engine.errors import DataError
from spamctl.engine.message import read
from tests.support.mail import ham, mbox

ENVELOPE = b"From ana@example.org Mon Mar  4 08:00:00 2024\n"
MESSAGES = [ham(0), ham(1, body="Hello\n\nFrom here on\n>From there"), ham(2)]
QUOTED_MAIL = "See this:\n\n" + ENVELOPE.decode() + "Subject: inner\n\ninner text"


@pytest.fixture
def found(tmp_path):
    def found(content, name="box"):
        (tmp_path / name).write_bytes(content)
        return [mail.raw for mail in open_mail(tmp_path / name)]

    return found


def joined(messages, envelope=ENVELOPE):
    return b"".join(envelope + raw + b"\n" for raw in messages)


def with_length(raw):
    return b"Content-Length: %d\n%s" % (len(raw.partition(b"\n\n")[2]), raw)


DIALECTS = {
    "mboxo": mbox(MESSAGES),
    "mboxrd": mbox([raw.replace(b"\n>From", b"\n>>From") for raw in MESSAGES]),
    "unquoted": joined(MESSAGES),
    "mboxcl2": joined(map(with_length, MESSAGES)),
    "wrong lengths": joined(b"Content-Length: 700\n" + raw for raw in MESSAGES),
    "huge lengths": joined(b"Content-Length: 99999999999999999999\n" + raw for raw in MESSAGES),
    "crlf": mbox(MESSAGES).replace(b"\n", b"\r\n"),
    "bom and blank lines": b"\xef\xbb\xbf\n\n" + mbox(MESSAGES),
    "no blank line between": b"".join(ENVELOPE + raw for raw in MESSAGES),
    "thunderbird": joined(MESSAGES, b"From - Mon Mar 04 08:00:00 2024\n"),
    "thunderbird undated": joined(MESSAGES, b"From \r\n"),
    "thunderbird upgraded": mbox(MESSAGES[:1])
    + joined((b"X-Mozilla-Status: 0001\n" + raw for raw in MESSAGES[1:]), b"From \r\n"),
    "takeout": joined(MESSAGES, b"From 1792@xxx Mon Mar 04 08:00:00 +0000 2024\r\n"),
    "rfc 5322 date": joined(MESSAGES, b"From ana@example.org Mon, 4 Mar 2024 08:00:00 GMT\n"),
    "mailman": joined(MESSAGES, b"From ana at example.org  Mon Mar  4 08:00:00 2024\n"),
    "undated": joined(MESSAGES, b"From MAILER-DAEMON\n"),
    "gzip": gzip.compress(mbox(MESSAGES)),
    "bzip2": bz2.compress(mbox(MESSAGES)),
    "xz": lzma.compress(mbox(MESSAGES)),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_reads_as_the_clean_messages(found, dialect):
    assert [read(raw).stored for raw in found(DIALECTS[dialect])] == [
        read(raw).stored for raw in MESSAGES
    ]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_content_length_protects_a_whole_quoted_message(found, newline):
    messages = [with_length(ham(0, body=QUOTED_MAIL)), with_length(ham(1, body=QUOTED_MAIL))]
    content = joined(messages).replace(b"\n", newline)
    assert [raw.replace(newline, b"\n") for raw in found(content)] == messages


@pytest.mark.parametrize(
    "body",
    [
        "Hi\n\nFrom what I hear\nNote: it is fine",
        "Hi\n\nFrom me\nTo: you",
        "Open\n\nFrom Mar 4 10:00 to noon\nwe are closed",
        f"A patch\n\nFrom {'0' * 40} Mon Sep 17 00:00:00 2001\nFrom: dev@example.org",
    ],
)
@pytest.mark.parametrize("envelope", [b"", ENVELOPE])
def test_an_unquoted_from_line_does_not_split_a_message(found, monkeypatch, body, envelope):
    raw = ham(body=body)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(envelope + raw)))
    assert [mail.raw for mail in open_mail(None)] == found(envelope + raw) == [raw]


def test_a_message_without_an_envelope_or_named_eml_is_never_split(found):
    raw = ham(body=QUOTED_MAIL)
    assert len(found(raw)) == len(found(ENVELOPE + raw, "saved.EML")) == 1


@pytest.mark.parametrize(
    "mark", ["X-Mozilla-Status: 0009", "X-Mozilla-Status2: 00200000", "X-IMAP: 1709539200 7"]
)
def test_deleted_messages_and_folder_data_are_passed_over(found, mark):
    kept = ham(1, headers=["X-Mozilla-Status: 0001", "X-Mozilla-Status2: 00000000"])
    assert found(mbox([ham(0, headers=[mark]), kept])) == [kept]


def test_a_sender_cannot_mark_a_message_deleted(found):
    forged = ham().replace(b"To:", b"X-Mozilla-Status: 0008\nTo:")
    assert found(mbox([forged])) == [forged]


def test_sources_number_the_messages_of_an_mbox(tmp_path):
    (tmp_path / "box").write_bytes(mbox(MESSAGES))
    assert [mail.source[-5:] for mail in open_mail(tmp_path / "box")] == ["box:1", "box:2", "box:3"]


@given(st.lists(st.integers(0, 900), min_size=1, max_size=8), st.integers(1, 1500), st.booleans())
def test_block_edges_make_no_difference(sizes, block, counted):
    messages = [ham(n, body="x" * size + "\nFrom me") for n, size in enumerate(sizes)]
    if counted:
        messages = [with_length(raw + QUOTED_MAIL.encode() + b"\n") for raw in messages]
    stream = io.BytesIO(joined(messages))
    box = reader.Mbox("box", stream.read(len(ENVELOPE)), lambda _: stream.read(block))
    assert [mail.raw for mail in box] == messages


def test_memory_does_not_grow_with_the_mbox(tmp_path):
    (tmp_path / "box").write_bytes(mbox([ham(body="word " * 2000)]) * 2000)
    tracemalloc.start()
    count = sum(1 for _ in open_mail(tmp_path / "box"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < 2 << 20


def test_an_endless_message_is_refused(found, monkeypatch):
    monkeypatch.setattr(reader, "MESSAGE_BYTES", 1 << 20)
    with pytest.raises(DataError, match="over 1 MB"):
        found(ENVELOPE + ham(body="x" * (3 << 20)))


@pytest.mark.parametrize("dialect", ["gzip", "bzip2", "xz"])
def test_a_truncated_file_is_an_error_not_fewer_messages(found, dialect):
    with pytest.raises(DataError, match="cut short"):
        found(DIALECTS[dialect][:-20])
