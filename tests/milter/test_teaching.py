"""Doctor and the metrics say when lessons from mail clients do not get through."""

import os
from urllib.request import urlopen

from tests.support import mail
from tests.support.accounts import DAEMON, STRANGER
from tests.support.daemon import Daemon, free_port, wait_for


def doctor(site):
    return mail.cli(*site.options, "doctor", f"--socket=inet:{free_port()}@127.0.0.1").stdout


def test_a_configuration_that_the_mail_user_cannot_read_is_a_problem(shared_site):
    shared_site.cli_as(DAEMON, "train-ham", input=mail.ham(1))
    assert "hooks" not in doctor(shared_site)
    shared_site.config.chmod(0o640)
    shared_site.cli_as(65534, "train-spam", input=mail.spam(1), status=os.EX_CONFIG)
    assert f"problem  hooks: nobody cannot read {shared_site.config}" in doctor(shared_site)


def test_the_metrics_and_doctor_tell_of_lessons_that_go_astray(shared_site):
    site, port = shared_site, free_port()
    site.configure(daily_limit=1, held_limit=1)

    def metrics():
        with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
            lines = page.read().decode().splitlines()
        return dict(line.split() for line in lines if line.count(" ") == 1)

    with Daemon(site.folder, site.state, f"{site.toml}[milter]\nmetrics_port = {port}\n") as daemon:
        assert (metrics()["spamctl_hooks_up"], metrics()["spamctl_unbelieved"]) == ("1.0", "0.0")
        three = mail.mbox(map(mail.spam, range(3)))
        site.cli_as(STRANGER, "train-spam", "--user=ana", input=three)
        wait_for(lambda: "lessons refused: 1" in daemon.log)
        daemon.config.chmod(0o600)
        found = metrics()
    names = "hooks_up", "unbelieved", "held", "refused"
    assert [found[f"spamctl_{name}"] for name in names] == ["0.0", "3.0", "1.0", "1.0"]
    assert f'add "{STRANGER}" to mail_accounts' in doctor(site)
