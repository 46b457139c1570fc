"""Several servers on one PostgreSQL journal."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from spamctl.engine.errors import SpamctlError
from spamctl.engine.journal.folder import Folder
from spamctl.engine.training import spool
from spamctl.engine.training.admission import admit
from spamctl.engine.training.teacher import Teacher
from tests.support import mail
from tests.support.daemon import Daemon, status_words, wait_for
from tests.support.postgres import PASSWORD
from tests.support.site import PROBES, Site, scores


def milter_scores(daemon):
    return [status_words(daemon.check(raw).header("X-Spam-Status"))["content"] for raw in PROBES]


def test_three_daemons_agree_through_concurrent_training_and_a_database_crash(postgres, tmp_path):
    url = postgres.new_journal()
    nodes = [Site(tmp_path / name, postgres=url) for name in "abc"]
    nodes[0].train(mail.stream(40))
    starts = iter(range(100, 100_000, 100))

    def train(node, start):
        with node.filter() as trainer:
            return [trainer.train(raw, spam) for raw, spam in mail.stream(10, start)]

    def train_everywhere():
        return [pool.submit(train, node, next(starts)) for node in nodes * 2]

    def settled(node):
        (daemon,) = node.status()["daemons"]
        return not daemon["lag"] and not spool.files_in(Folder(node.state).spool)

    with ExitStack() as stack, ThreadPoolExecutor(6) as pool:
        daemons = [
            stack.enter_context(Daemon(n.folder, n.state, n.toml, steady=True)) for n in nodes
        ]
        interrupted = train_everywhere()
        wait_for(lambda: sum(nodes[0].counts()) > 50)
        postgres.stop()
        try:
            assert all(len(trainer.result()) == 10 for trainer in interrupted)
            for trainer in train_everywhere():
                assert trainer.result() == [{"queued": 1}] * 10
            for daemon in daemons:
                assert daemon.check(mail.spam(7)).header("X-Spam-Flag") == "YES"
                wait_for(lambda daemon=daemon: "cannot use the journal" in daemon.log)
            said = nodes[0].cli("status", status=os.EX_TEMPFAIL).stderr
        finally:
            postgres.start()
        assert all(len(trainer.result()) == 10 for trainer in train_everywhere())
        wait_for(lambda: sum(nodes[0].counts()) == 220 and all(map(settled, nodes)))
        newcomer = Site(tmp_path / "new", postgres=url)
        daemons.append(
            stack.enter_context(Daemon(newcomer.folder, newcomer.state, newcomer.toml, steady=True))
        )
        first, *others = map(milter_scores, daemons)
        assert others == [first] * 3
    assert nodes[0].counts() == (110, 110)
    assert nodes[0].scores() == nodes[1].scores() == nodes[2].scores() == newcomer.scores()
    said += nodes[0].cli("status").stdout + "".join(daemon.log for daemon in daemons)
    assert "127.0.0.1" in said
    assert PASSWORD not in said


def test_a_slow_commit_is_not_overtaken_by_a_later_one(postgres, tmp_path):
    url = postgres.new_journal()
    slow, quick = (Site(tmp_path / name, postgres=url) for name in "ab")
    with ThreadPoolExecutor(1) as pool, slow.journal() as journal, quick.filter() as follower:
        with journal.writing() as writer:
            admit(writer, Teacher("ana").lessons(mail.ham(1), False), quotas=None)
            later = pool.submit(quick.train, [(mail.spam(1), True)])
            wait_for(lambda: writer.database.run("SELECT 1 FROM pg_locks WHERE NOT granted"))
            assert quick.head().position == 0
        later.result()
        follower.refresh()
        assert (follower.engine.ham, follower.engine.spam) == (1, 1)


def test_a_node_that_was_away_past_the_retention_period_reaches_the_same_scores(postgres, tmp_path):
    url = postgres.new_journal()
    away, home = (Site(tmp_path / name, postgres=url, keep=100) for name in "ab")
    away.train(mail.stream(40))
    stale = away.scores()
    for start in (1_000, 2_000):
        home.train(mail.stream(250, start))
    with away.filter() as following:
        following.follow()
        wait_for(lambda: following.position == home.head().position and not following.lag)
        assert stale != scores(following) == home.scores()


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://spamctl:wrong-s3cret@127.0.0.1:{port}/postgres",
        "postgresql://spamctl:a@s3cret@127.0.0.1:{port}/postgres",
        "postgresql://spamctl:s3cret%zz@127.0.0.1:{port}/postgres",
        "host=127.0.0.1 port={port} password=a s3cret",
        "host=127.0.0.1 port={port} password=s3cret sslmode=sometimes",
    ],
)
def test_no_error_repeats_a_password(postgres, site, address):
    site.configure(postgres=address.format(port=postgres.port))
    with pytest.raises(SpamctlError) as caught:
        site.head()
    assert "s3cret" not in f"{caught.value} {site.store}"
