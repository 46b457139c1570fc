"""Each test runs over SQLite and over PostgreSQL."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from spamctl.engine.journal import schema
from spamctl.engine.journal.database import JournalError
from spamctl.engine.journal.folder import Folder
from spamctl.engine.live.erasure import erase
from spamctl.engine.settings import Learning
from spamctl.engine.training import review, spool
from spamctl.engine.training.review import Selection
from spamctl.engine.training.spool import collect
from spamctl.engine.training.teacher import Teacher
from spamctl.engine.training.trainer import Trainer
from tests.support import mail
from tests.support.site import Site


def teach(site, teacher, *pairs):
    with site.journal() as journal:
        lessons = [one for raw, spam in pairs for one in teacher.lessons(raw, spam)]
        return Trainer(journal).teach(lessons)


def listed(site, held=False, **selection):
    with site.journal() as journal:
        return list(review.listing(journal, Selection(**selection), held, 0))


def test_teaching_again_changes_nothing_however_the_message_was_saved(any_site):
    raw = mail.spam(1)
    delivered = b"Return-Path: <a@example.net>\nX-Spam-Status: No, score=1.0\n" + raw
    saved = b"X-Mozilla-Status: 0001\r\n" + delivered.replace(b"\n", b"\r\n")
    tagged = raw.replace(b"Subject: ", b"Subject: [SPAM] ")
    assert any_site.train([(raw, True), (raw, True)]) == {"new": 1, "known": 1}
    head = any_site.head()
    assert any_site.train([(copy, True) for copy in (delivered, saved, tagged)]) == {"known": 3}
    assert any_site.head() == head


def test_the_other_label_relabels_once_and_leaves_no_trace_of_the_first(any_site, tmp_path):
    lessons, mistake = mail.stream(50), mail.spam(777)
    any_site.train([(mistake, False), *lessons])
    assert any_site.train([(mistake, True)]) == {"relabelled": 1}
    assert any_site.train([(mistake, True)]) == {"known": 1}
    assert any_site.counts() == (25, 26)
    never_wrong = Site(tmp_path / "other")
    never_wrong.train([*lessons, (mistake, True)])
    assert any_site.scores() == never_wrong.scores()


def test_forgetting_gives_the_scores_of_a_filter_that_never_knew(any_site, tmp_path):
    lessons = mail.stream(50)
    any_site.train(lessons)
    before = any_site.scores()
    with any_site.filter() as spam_filter:
        assert spam_filter.forget(lessons[7][0], mail.ham(999)) == 1
    never_knew = Site(tmp_path / "other")
    never_knew.train(lessons[:7] + lessons[8:])
    assert before != any_site.scores() == never_knew.scores()
    assert any_site.train([lessons[7]]) == {"new": 1}


def test_forgetting_a_user_or_a_period_leaves_the_rest(any_site):
    any_site.train(mail.stream(6), user="ana")
    any_site.train(mail.stream(4, 100), user="ben")
    any_site.train([(mail.ham(0), True)], user="ben")  # relabels one of Ana's
    moment = time.time()
    any_site.train(mail.stream(2, 200), user="ben")
    with any_site.journal() as journal:
        assert erase(journal, Selection(teacher="ana")) == 5
        assert erase(journal, Selection(since=moment)) == 2
    assert [one.teacher for one in listed(any_site)] == ["ben"] * 5
    assert any_site.counts() == (2, 3)


def test_pruning_keeps_a_count_of_each_class_and_corrections_longest(any_site):
    any_site.configure(keep=100)
    missed = mail.spam(5_000, headers=["X-Spam-Status: No, score=0.1"])
    lessons = mail.stream(300)
    any_site.train([(missed, True), *lessons])
    assert any_site.counts() == (100, 100)
    assert any_site.train([(missed, True), lessons[-1], lessons[0]]) == {"known": 2, "new": 1}


def test_lessons_past_a_users_daily_limit_wait_for_the_admin(any_site):
    any_site.configure(daily_limit=5)
    good = [(mail.ham(number), True) for number in range(30)]
    assert any_site.train(good, user="ana") == {"new": 5, "held": 25}
    assert any_site.train(good[-1:], user="ana") == {"held": 1}
    assert any_site.train([(mail.spam(1), True)], user="ben") == {"new": 1}
    assert any_site.train([(mail.ham(0), False)], user="ana") == {"relabelled": 1}
    assert (any_site.counts(), len(listed(any_site, held=True))) == ((1, 5), 25)
    any_site.train([(mail.ham(29), False)])  # the admin's later word
    with any_site.journal() as journal:
        assert review.approve(journal, Selection("ana")) == {"new": 24, "overruled": 1}
    assert (any_site.counts(), listed(any_site, held=True)) == ((2, 29), [])


def test_the_daily_limit_is_free_again_the_next_day(any_site):
    any_site.configure(daily_limit=1)
    (lesson,) = Teacher("ana", "client").lessons(mail.spam(1), True)
    with any_site.journal() as journal:
        Trainer(journal).teach([replace(lesson, time=lesson.time - 90_000)])
    assert any_site.train(mail.stream(2, 10), user="ana") == {"new": 1, "held": 1}


def test_a_sweep_never_overrides_a_person(any_site):
    sweep, ana = Teacher("ana", "sweep"), Teacher("ana", "client")
    taught, forgotten, confirmed, swept = map(mail.spam, range(4))
    teach(any_site, ana, (taught, True), (forgotten, True))
    teach(any_site, sweep, (confirmed, True), (swept, True))
    teach(any_site, ana, (confirmed, True))
    with any_site.filter() as spam_filter:
        spam_filter.forget(forgotten)
    again = [(raw, False) for raw in (taught, forgotten, confirmed, swept)]
    assert teach(any_site, sweep, *again) == {"overruled": 3, "relabelled": 1}


def test_a_sweep_does_not_let_held_or_discarded_lessons_in(any_site):
    any_site.configure(daily_limit=2)
    junked = [(mail.ham(number), True) for number in range(5)]
    any_site.train(junked, user="ana")
    assert teach(any_site, Teacher("ana", "sweep"), *junked) == {"known": 2, "held": 3}
    with any_site.journal() as journal, journal.writing() as ledger:
        assert review.discard(ledger, Selection("ana")) == 3
    assert teach(any_site, Teacher("ana", "sweep"), *junked) == {"known": 2, "overruled": 3}


def test_a_spool_file_is_appended_once_even_if_its_removal_was_cut_short(any_site):
    with any_site.journal() as journal:
        for spam in (True, False):
            spool.drop(journal.folder, Teacher("ana").lessons(mail.ham(1), spam))
        files = {path: path.read_bytes() for path in journal.folder.spool.iterdir()}
        collect(journal)
        head = journal.head()
        for path, content in files.items():
            path.write_bytes(content)
        collect(journal)
        assert (journal.head(), spool.waiting(journal.folder)) == (head, [])
    assert any_site.counts() == (1, 0)


def test_a_lesson_that_was_slow_to_arrive_does_not_undo_a_forget(any_site):
    lessons = Teacher("ana").lessons(mail.spam(1), True)
    with any_site.filter() as spam_filter:
        spam_filter.forget(mail.spam(1))
    spool.drop(Folder(any_site.state), lessons)
    any_site.scores()
    assert any_site.counts() == (0, 0)


def test_a_follower_skips_no_lesson_while_many_write_at_once(any_site):
    def write(start):
        with any_site.filter() as spam_filter:
            for raw, spam in mail.stream(20, start):
                spam_filter.train(raw, spam)

    with ThreadPoolExecutor(6) as pool, any_site.filter() as follower:
        writers = [pool.submit(write, 100 * number) for number in range(6)]
        while not all(writer.done() for writer in writers):
            follower.refresh()
        assert [writer.result() for writer in writers] == [None] * 6
        follower.refresh()
        assert (follower.engine.ham, follower.engine.spam) == (60, 60)


def test_changed_settings_append_one_rebuild_and_a_guest_none(any_site):
    any_site.train(mail.stream(40))
    any_site.scores()
    head = any_site.head()
    any_site.configure(Learning(method="dmc", memory_mb=17))
    with any_site.filter(guest=True) as guest:
        assert guest.engine.ready
    assert any_site.head() == head
    any_site.scores()
    any_site.scores()
    assert any_site.head().rebuild == head.position + 1


def test_a_migration_backs_up_first_and_an_older_release_keeps_off(any_site, monkeypatch):
    any_site.train(mail.stream(4))
    with monkeypatch.context() as patch:
        patch.setattr(schema, "VERSION", 2)
        patch.setattr(schema, "MIGRATIONS", {1: ("UPDATE lessons SET teacher = 'migrated'",)})
        assert len(listed(any_site, teacher="migrated")) == 4
        if any_site.store.postgres:
            with any_site.journal() as journal, journal.connected() as database:
                assert (
                    len(database.run("SELECT 1 FROM backup_v1_lessons WHERE teacher <> 'migrated'"))
                    == 4
                )
    with pytest.raises(JournalError, match="format 2"):
        any_site.head()
    if not any_site.store.postgres:
        (any_site.state / "journal-v1.backup").rename(any_site.state / "journal.db")
        assert (any_site.counts(), listed(any_site, teacher="migrated")) == ((2, 2), [])
