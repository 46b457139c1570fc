import pytest

from spamctl.engine.training.teacher import Teacher, delivered_as_spam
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


@pytest.mark.parametrize("kind", ["message/rfc822", "text/plain"])
def test_spamassassins_wrapper_is_always_taken_off(kind):
    safe = wrapped(mail.spam(1), kind=f"{kind}; x-spam-type=original")
    assert identities(safe) == identities(mail.spam(1))
    assert identities(safe.replace(b"\n", b"\r\n")) == identities(mail.spam(1))
    assert identities(wrapped(safe), attached=True) == identities(mail.spam(1))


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
