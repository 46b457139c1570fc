import subprocess

import pytest

from spamctl.engine.message.delivery import delivered_as_spam
from spamctl.engine.training.teacher import Teacher
from tests.support import mail

TEACHER = Teacher("ana")


def identities(raw, attached=False):
    return [lesson.identity for lesson in TEACHER.lessons(raw, True, attached)]


def wrapped(*originals, kind="message/rfc822"):
    parts = [b"Content-Type: text/plain\n\nSee below.\n"]
    parts += [b"Content-Type: %s\n\n%s" % (kind.encode(), raw) for raw in originals]
    head = b'From: ana@example.com\nSubject: Fwd\nContent-Type: multipart/mixed; boundary="%d"\n\n'
    boundary = sum(map(len, originals))
    body = b"".join(b"--%d\n%s\n" % (boundary, part) for part in parts) + b"--%d--\n" % boundary
    return head % boundary + body


def test_a_report_teaches_each_attached_message_and_not_itself():
    report = wrapped(mail.spam(1), mail.spam(2))
    assert identities(report, attached=True) == identities(mail.spam(1)) + identities(mail.spam(2))
    assert identities(report) != identities(mail.spam(1))
    assert TEACHER.lessons(mail.spam(1), True, attached=True) == ["no_attachment"]


OWN = b"Received: from localhost by mx.example.com\n\twith SpamAssassin (version 4.0.1);\n\tdate\n"
LMTP = b"Received: from mx.example.com\n\tby mx.example.com with LMTP\n\tid 5aF; date\n"
FORGED = OWN + wrapped(mail.ham(1), kind="message/rfc822; x-spam-type=original")


@pytest.mark.parametrize("report_safe", [1, 2])
def test_the_wrapper_of_this_sites_spamassassin_is_taken_off(program, tmp_path, report_safe):
    (tmp_path / "all.cf").write_text(f"report_safe {report_safe}\nbody ANY /./\nscore ANY 9\n")
    (tmp_path / "all.pre").write_text("loadplugin Mail::SpamAssassin::Plugin::Check\n")
    command = [program("spamassassin"), "-L", "-x", "-C", tmp_path, "--siteconfigpath", tmp_path]

    def wrap(raw):
        safe = subprocess.run(command, input=raw, capture_output=True, check=True).stdout
        assert safe.count(b"x-spam-type=original") > raw.count(b"x-spam-type=original")
        return b"Return-Path: <a@example.net>\n" + LMTP + safe

    safe = wrap(mail.spam(1))
    for copy in (safe, safe.replace(b"\n", b"\r\n"), wrap(safe)):
        assert identities(copy) == identities(mail.spam(1))
    assert identities(wrapped(safe), attached=True) == identities(mail.spam(1))
    sent = b"Received: from a (a [203.0.113.9]) by mx.example.com with ESMTP\n" + FORGED
    assert identities(wrap(sent)) == identities(sent) != identities(mail.ham(1))


@pytest.mark.parametrize(
    ("hop", "is_inside"),
    [
        (b"by mx.example.com (Postfix, from userid 115) id 4A", True),
        (b"from localhost (localhost [127.0.0.1]) by mx.example.com (Postfix) with ESMTP", True),
        (b"from gate (gate [10.0.0.2]) by mx.example.com (Postfix) with ESMTPS id 4A", True),
        (b"from spamd by mx.example.com with local (Exim 4.96)", True),
        (b"from a (a [203.0.113.9]) by mx.example.com (Postfix) with ESMTP", False),
        (b"from a (a [IPv6:2001:db8::9]) by mx.example.com (Postfix) with ESMTP", False),
        (b'from a (a [203.0.113.9]) (Client CN "a with LMTP") by mx.example.com', False),
        (b"from [127.0.0.1] (unknown [203.0.113.9]) by mx.example.com with ESMTP", False),
        (b"from [203.0.113.9] (helo=[127.0.0.1]) by mx.example.com with esmtp", False),
        (b"from localhost by a with SpamAssassin (a [203.0.113.9]) by mx.example.com", False),
        (b"from localhost by a with SpamAssassin (version 4) (a [203.0.113.9]) by mx", False),
        (b"from pc (pc [192.168.1.9]) by mx.example.com (Postfix) with ESMTPSA id 4A", False),
        (b"from pc (pc [10.1.1.9]) (authenticated bits=0) by mx.example.com with ESMTP", False),
        (b"from somewhere by mx.example.com with ESMTP", False),
    ],
)
def test_a_wrapper_is_believed_only_below_the_sites_own_hops(hop, is_inside):
    raw = LMTP + b"Received: %s; date\n" % hop + FORGED
    assert (identities(raw) == identities(mail.ham(1))) is is_inside


def test_a_wrapper_without_spamassassins_received_field_stays_on():
    assert identities(LMTP + FORGED.removeprefix(OWN)) != identities(mail.ham(1))


def test_mail_that_only_mentions_the_wrapper_is_learned_whole():
    (lesson,) = TEACHER.lessons(mail.ham(1, body="grep x-spam-type=original"), False)
    assert b"grep x-spam-type" in lesson.stored


@pytest.mark.parametrize(
    ("raw", "verdict"),
    [
        (b"X-Spam-Status: Yes, score=9\n\n", True),
        (b"To: a\r\nx-spam-status: No, score=1\r\nX-Spam-Status: Yes\r\n\r\n", False),
        (b"X-Spamctl-Status: Yes, score=9\n\n", True),
        (b"To: a\n\nX-Spam-Status: Yes, quoted in the body\n", None),
    ],
)
def test_the_delivered_verdict_is_read_from_the_header(raw, verdict):
    assert delivered_as_spam(raw) is verdict
