from spamctl.engine.corpora import open_mail
from tests.support import mail


def test_a_mailbox_with_cr_line_ends_reads_as_the_clean_one(tmp_path):
    messages = [mail.ham(1), mail.spam(2)]
    (tmp_path / "mac").write_bytes(mail.mbox(messages).replace(b"\n", b"\r"))
    assert [found.raw for found in open_mail(tmp_path / "mac")] == messages
