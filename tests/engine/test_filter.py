import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from spamctl.engine.message import read
from tests.support import mail

CHECKOUT = Path(__file__).resolve().parents[2]


def test_it_sees_its_own_lessons_at_once_and_those_of_others_after_a_refresh(site):
    with site.filter() as spam_filter:
        assert spam_filter.classify(mail.spam(99)).kind == "untrained"
        spam_filter.train_all(mail.stream(40))
        assert spam_filter.classify(mail.spam(99)) == spam_filter.classify(read(mail.spam(99)))
        assert spam_filter.classify(mail.spam(99)).kind == "spam"
        site.train([(mail.ham(100), False)])
        assert spam_filter.engine.ham == 20
        spam_filter.refresh()
        assert (spam_filter.engine.ham, spam_filter.position) == (21, site.head().position)


def test_threads_can_teach_and_classify_through_one_filter(site):
    with site.filter() as spam_filter, ThreadPoolExecutor(4) as pool:

        def use(pair):
            spam_filter.train(*pair)
            return spam_filter.classify(pair[0])

        assert len(list(pool.map(use, mail.stream(80)))) == 80
        verdict = spam_filter.classify(mail.spam(999))
    with site.filter() as another:
        assert another.classify(mail.spam(999)) == verdict


def test_the_examples_of_the_manual_run(tmp_path):
    (tmp_path / "etc").symlink_to(CHECKOUT / "etc")
    page = (CHECKOUT / "docs" / "python.md").read_text()
    script = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.stdout[:5], done.stderr) == (b"spam ", b"")
