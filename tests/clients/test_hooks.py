"""The files of etc/clients, each with the real program where Debian has one to run."""

import json
import os
import pty
import re
import shlex
import smtplib
import subprocess
import threading
from contextlib import suppress
from email.message import EmailMessage
from email.parser import BytesParser
from pathlib import Path

import pytest

from tests.support import mail
from tests.support.accounts import MAIL_USER, as_user
from tests.support.daemon import wait_for
from tests.support.postfix import Postfix

SHIPPED = Path(__file__).resolve().parents[2] / "etc" / "clients"


def taught(site):
    lessons = map(json.loads, site.cli("lessons", "--json").stdout.splitlines())
    return [(one["label"], one["teacher"]) for one in lessons]


def shipped(name, site, spamctl):
    command = " ".join(map(str, [spamctl, *site.options]))
    return (SHIPPED / name).read_text().replace("/usr/bin/spamctl", command)


def press_in_mutt(mutt, site, mailbox, keys):
    programs = site.folder / "bin"
    programs.mkdir(exist_ok=True)
    command = shlex.join(map(str, [*mail.COMMAND, *site.options]))
    (programs / "spamctl").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (programs / "spamctl").chmod(0o755)
    (site.folder / "muttrc").write_text(
        f"set folder={site.folder} spoolfile=+inbox pipe_decode delete=yes hostname=example.com\n"
        f"unset confirmappend confirmcreate\nsource {SHIPPED}/muttrc\npush '{keys}q'\n"
    )
    environment = {"HOME": str(site.folder), "TERM": "vt100", "PATH": f"{programs}:{os.defpath}"}
    screen, terminal = pty.openpty()

    def watch():
        with suppress(OSError), open(screen, "rb", buffering=0) as output:
            while output.read(4096):
                pass

    threading.Thread(target=watch, daemon=True).start()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = [mutt, "-n", "-F", site.folder / "muttrc", "-f", site.folder / mailbox]
    subprocess.run(command, env=os.environ | environment, timeout=120, check=True, **streams)
    os.close(terminal)


def test_the_mutt_macros_teach_and_move(site, program):
    (site.folder / "inbox").write_bytes(mail.mbox([mail.spam(1)]))
    press_in_mutt(program("mutt"), site, "inbox", ",s")
    assert site.counts() == (0, 1)
    assert site.train([(mail.spam(1), True)]) == {"known": 1}
    press_in_mutt(program("mutt"), site, "Junk", ",h")
    assert site.counts() == (1, 0)
    assert b"Message-ID" in (site.folder / "inbox").read_bytes()


def test_roundcubes_commands_teach_as_the_login(shared_site, public_spamctl):
    shared_site.status()
    settings = shipped("roundcube-markasjunk.php", shared_site, public_spamctl)
    for label, command in re.findall(r"markasjunk_(\w+)_cmd'\] = '(.*)';", settings):
        file = shared_site.folder / "rcmSALearn"
        file.write_bytes(mail.message(1, label == "spam"))
        command = command.replace("%u", "'ana@example.com'").replace("%f", f"'{file}'")
        subprocess.run(command, shell=True, check=True, **as_user(MAIL_USER))
    assert taught(shared_site) == [("spam", "ana@example.com"), ("ham", "ana@example.com")]


def test_roundcube_teaches_on_dragging_both_ways_and_only_the_inbox_is_ham():
    text = (SHIPPED / "roundcube-markasjunk.php").read_text()
    settings = dict(re.findall(r"(?m)^\$config\['markasjunk_(\w+)'\] = (.*);", text))
    assert settings["move_spam"] == settings["move_ham"] == "true"
    assert settings.get("ham_mbox", "'INBOX'") == "'INBOX'"


def test_the_report_aliases_learn_attachments_from_users_only(shared_site, public_spamctl):
    site = shared_site
    site.status()
    main = (SHIPPED / "report-aliases.main.cf").read_text()
    master = shipped("report-aliases.master.cf", site, public_spamctl).replace("=vmail", "=nobody")
    main = re.sub(r"(?m)^#.*\n", "", main) + "smtpd_sasl_auth_enable = yes\n"

    def report(original):
        message = EmailMessage()
        message["Subject"] = "Fwd: look"
        message.set_content("Wrongly filed.")
        message.add_attachment(BytesParser().parsebytes(original))
        return message.as_bytes()

    with Postfix(None, main, master) as postfix:
        with (
            postfix.connect(ip="203.0.113.9") as smtp,
            pytest.raises(smtplib.SMTPRecipientsRefused),
        ):
            smtp.sendmail("x@example.net", "ham@example.com", report(mail.spam(1)))
        postfix.run("sendmail", "-f", "", "ham@example.com", input=report(mail.spam(2)))
        wait_for(lambda: "needs a login" in postfix.log, lambda: postfix.log)
        with postfix.connect(ip="198.51.100.7", login="ana") as smtp:
            postfix.submit(smtp, report(mail.spam(3)), "ana@example.com", "spam@example.com")
            wait_for(lambda: taught(site), lambda: postfix.log)
            postfix.submit(smtp, report(mail.ham(3)), "ana@example.com", "ham@example.com")
            wait_for(lambda: len(taught(site)) == 2, lambda: postfix.log)
    assert taught(site) == [("spam", "ana"), ("ham", "ana")]
    assert site.train([(mail.spam(3), True)]) == {"known": 1}


def test_the_nightly_sweep_runs_as_the_mail_user(shared_site, public_spamctl):
    site = shared_site
    site.status()
    junk = site.folder / "example.com" / "ana" / "Maildir" / ".Junk" / "cur"
    junk.mkdir(parents=True)
    (junk.parent.parent / "cur").mkdir()
    (junk / "1:2,S").write_bytes(mail.spam(1))
    command = shipped("sweep.cron", site, public_spamctl).split(" vmail ")[1]
    command = command.replace("/var/vmail", str(site.folder))
    subprocess.run(command, shell=True, check=True, **as_user(MAIL_USER))
    assert taught(site) == [("spam", "ana@example.com")]
