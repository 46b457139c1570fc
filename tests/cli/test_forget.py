import os

from spamctl.engine.journal.folder import Folder
from spamctl.engine.training import spool
from spamctl.engine.training.teacher import Teacher
from tests.support import mail
from tests.support.site import Site

SECRET = "quixotic-zebra-4711"


def test_the_text_is_gone_from_every_file_even_with_the_journal_open(site):
    secrets = [mail.ham(number, body=f"{SECRET} " * number) for number in (5, 50, 5_000)]
    site.configure(daily_limit=0)
    with site.journal() as journal:  # an open connection keeps the write-ahead log in being
        journal.declare("", 50_000)
        site.train([*mail.stream(30), (secrets[0], False), *mail.stream(30, 100)])
        site.train([(secrets[1], True)], user="ana")
        site.scores()
        site.cli("classify", "--method=ppm", input=secrets[0])
        spool.drop(Folder(site.state), Teacher("ben").lessons(secrets[2], False))
        assert "journal.db-wal" in site.holds(SECRET.encode())
        done = site.cli("forget", input=mail.mbox([*secrets, mail.spam(999)]))
        assert done.stdout == "3 forgotten, 1 not known\n"
        assert site.holds(SECRET.encode()) == []
        assert list(site.state.glob("*.snapshot")) == []
    assert site.counts() == (30, 30)


def test_a_selection_and_messages_do_not_mix(site):
    site.train(mail.stream(4), user="ana")
    site.cli("forget", "--user=ana", "message.eml", status=os.EX_USAGE)
    assert site.cli("forget", "--user=ben").stdout == "0 forgotten\n"
    assert site.cli("forget", "--user=ana", "--since=1d").stdout == "4 forgotten\n"


def test_rebuild_gives_the_scores_of_one_bulk_command(site, tmp_path):
    lessons = sorted(mail.stream(24), key=lambda pair: pair[1])
    for pair in lessons:
        site.train([pair])
    bulk = Site(tmp_path / "bulk")
    bulk.train(lessons)
    assert site.scores() != bulk.scores()
    assert site.cli("rebuild").stdout == "rebuilt dmc from 12 ham and 12 spam\n"
    assert site.scores() == bulk.scores()
