"""A filter that follows its journal in the background, as the daemon's does."""

import logging

import pytest

from spamctl.engine.errors import ConfigError
from spamctl.engine.journal.folder import Folder
from spamctl.engine.live import updater
from spamctl.engine.live.loader import ModelLoader
from spamctl.engine.live.rebuilder import RebuildProcess
from spamctl.engine.settings import Learning, Scoring
from spamctl.engine.training import spool
from spamctl.engine.training.teacher import Teacher
from tests.support import mail
from tests.support.daemon import wait_for
from tests.support.site import Site, scores


def caught_up(following, site):
    wait_for(lambda: following.position == site.head().position and not following.lag)
    return scores(following)


def test_it_takes_in_lessons_from_the_journal_and_the_spool(any_site):
    any_site.train(mail.stream(40))
    with any_site.filter() as following:
        following.follow()
        any_site.train(mail.stream(2, 100))
        spool.drop(Folder(any_site.state), Teacher("ana").lessons(mail.spam(200), True))
        wait_for(lambda: following.engine.spam == 22)
        assert caught_up(following, any_site) == any_site.scores()
        wait_for(lambda: any_site.status()["daemons"][0]["lag"] == 0)
    assert any_site.status()["daemons"] == []
    assert any_site.status()["models"][0]["behind"] == 0


def test_a_large_rebuild_is_done_by_another_process(any_site, monkeypatch, tmp_path):
    monkeypatch.setattr(updater, "SMALL", 10)
    lessons = mail.stream(60)
    any_site.train(lessons)
    others = Site(tmp_path / "others")
    others.train(lessons[1:])
    expected = others.scores()
    with any_site.filter() as following:
        following.follow()
        monkeypatch.delattr(ModelLoader, "rebuild")
        any_site.cli("forget", input=lessons[0][0])
        assert caught_up(following, any_site) == expected


def test_old_models_serve_and_learn_until_the_new_ones_are_ready(site, monkeypatch):
    monkeypatch.setattr(updater, "SMALL", 10)
    site.train(mail.stream(60))
    with site.filter() as following:
        following.follow()
        old = following.engine
        with Folder(site.state).locked("dmc"):  # keeps the other process waiting
            site.rebuild()
            site.train([(mail.spam(500), True)])
            wait_for(lambda: old.spam == 31 and site.status()["daemons"][0]["rebuilding"])
            assert following.engine is old
            assert following.lag
        assert caught_up(following, site) == site.scores()
        assert following.engine is not old


def test_it_rebuilds_by_itself_if_the_other_process_leaves_nothing(site, monkeypatch):
    class Killed(RebuildProcess):
        def __init__(self, loader):
            super().__init__(loader)
            self._process.kill()

    monkeypatch.setattr(updater, "SMALL", 10)
    monkeypatch.setattr(updater, "RebuildProcess", Killed)
    with site.filter() as following:
        following.follow()
        site.train(mail.stream(60))
        assert caught_up(following, site) == site.scores()


def test_new_settings_take_over_and_bad_ones_change_nothing(site):
    site.train(mail.stream(40))
    with site.filter() as following:
        following.follow()
        before = scores(following)
        with pytest.raises(ConfigError):
            following.reconfigure(Learning(method="unknown"), Scoring(), site.store)
        assert scores(following) == before
        site.configure(Learning(method="ppm", memory_mb=16))
        following.reconfigure(site.learning, Scoring(unsure=-900), site.store)
        assert following.classify(mail.ham(99)).kind == "unsure"
        wait_for(lambda: '"ppm"' in site.head().recipe)
        assert before != caught_up(following, site) == site.scores()
        assert following.classify(mail.ham(99)).kind == "unsure"


def test_a_journal_restored_from_an_older_copy_is_followed_afresh(site, caplog):
    caplog.set_level(logging.INFO)
    site.train(mail.stream(40))
    site.scores()
    backup = (site.state / "journal.db").read_bytes()
    site.train(mail.stream(2, 100))
    with site.filter() as following:
        following.follow()
    (site.state / "journal.db").write_bytes(backup)
    site.train(mail.stream(4, 200))
    with site.filter() as following:
        following.follow()
        reached = caught_up(following, site)
    (site.state / "dmc.snapshot").unlink()
    assert reached == site.scores()


@pytest.mark.parametrize("small", [10, 10_000])
def test_a_forget_takes_effect_although_rebuilds_keep_being_superseded(site, monkeypatch, small):
    monkeypatch.setattr(updater, "SMALL", small)
    site.train(mail.stream(1_200))
    with site.filter() as following:
        following.follow()
        site.cli("forget", input=mail.ham(0))
        wait_for(lambda: site.rebuild() or following.engine.ham == 599)
        assert caught_up(following, site) == site.scores()


def test_rule_files_are_read_at_a_reload_and_not_at_a_rebuild(site, monkeypatch, tmp_path):
    monkeypatch.setattr(updater, "SMALL", 10)
    (rules := tmp_path / "own.cf").write_text("body FIRST /the/\n")
    site.configure(Learning("nb", memory_mb=16, bundled_rules=False, rule_files=(str(rules),)))
    site.train(mail.stream(60))
    with site.filter() as following:
        following.follow()
        rules.write_text("body SECOND /the/\nbody BROKEN /(/\n")
        old = following.engine
        site.rebuild()
        wait_for(lambda: following.engine is not old)
        assert following.classify(mail.ham(1, body="the")).rules == ("FIRST",)
        following.reconfigure(site.learning, Scoring(), site.store)
        wait_for(lambda: following.classify(mail.ham(1, body="the")).rules == ("SECOND",))
