"""A private Dovecot on loopback, with the files of etc/dovecot. Any login has the password `pw`."""

import imaplib
import os
import re
import shutil
import smtplib
import subprocess
from pathlib import Path

from .accounts import as_user
from .daemon import free_port, is_listening, wait_for
from .mta import crlf, public_folder

SHIPPED = Path(__file__).resolve().parents[2] / "etc" / "dovecot"
VERSIONS = {
    "2.3": """\
mail_location = {storage}:~/Maildir
passdb {{
  driver = static
  args = password=pw
}}
userdb {{
  driver = static
  args = uid={uid} gid={uid} home={folder}/mail/%d/%n allow_all_users=yes
}}
""",
    "2.4": """\
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = {storage}
mail_path = ~/Maildir
passdb static {{
  password = pw
}}
userdb static {{
  allow_all_users = yes
  fields {{
    uid = {uid}
    gid = {uid}
    home = {folder}/mail/%{{user | domain}}/%{{user | username}}
  }}
}}
""",
}
SETTINGS = """\
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap lmtp
ssl = no
hostname = mx.example.com
namespace inbox {{
  inbox = yes
  prefix = {prefix}
  separator = .
  mailbox Bin {{
    special_use = \\Trash
    auto = create
  }}
  mailbox Kept {{
    special_use = \\Archive
    auto = create
  }}
}}
service imap-login {{
  inet_listener imap {{
    port = {imap}
  }}
  inet_listener imaps {{
    port = 0
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp}
  }}
}}
"""


class Dovecot:
    """Mail belongs to `uid`. `spamctl` is the command line that stands in for /usr/bin/spamctl.
    `extra` has further settings for each version."""

    def __init__(self, program, uid, spamctl, prefix="", storage="maildir", extra=None):
        self.version = subprocess.check_output([program("dovecot"), "--version"], text=True)[:3]
        self._uid = uid
        self.folder = public_folder()
        self.imap_port, self.lmtp_port = free_port(), free_port()
        scripts = self.folder / "spamctl"
        shutil.copytree(SHIPPED, scripts)
        for path in scripts.iterdir():
            text = path.read_text().replace("/etc/dovecot/spamctl", str(scripts))
            path.write_text(text.replace("/usr/bin/spamctl", spamctl))
        (self.folder / "mail").mkdir()
        os.chown(self.folder / "mail", uid, uid)
        self.config = self.folder / "dovecot.conf"
        ports = {"imap": self.imap_port, "lmtp": self.lmtp_port}
        settings = (VERSIONS[self.version] + SETTINGS).format(
            folder=self.folder, uid=uid, prefix=prefix, storage=storage, **ports
        )
        settings += extra[self.version] if extra else ""
        self.config.write_text(f"{settings}\n!include {scripts}/spamctl-{self.version}.conf\n")
        subprocess.run([program("sievec"), "-c", self.config, scripts], check=True)
        self._command = [program("dovecot"), "-F", "-c", self.config]

    def __enter__(self):
        self._process = subprocess.Popen(self._command)
        ports = self.imap_port, self.lmtp_port
        wait_for(lambda: all(map(is_listening, ports)) or self._process.poll() is not None)
        assert self._process.poll() is None, self.log
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def home(self, user):
        return self.folder.joinpath("mail", *reversed(user.split("@")))

    def deliver(self, user, raw):
        with smtplib.LMTP("127.0.0.1", self.lmtp_port, "mx.example.com", timeout=120) as lmtp:
            lmtp.sendmail("sender@example.org", user, crlf(raw))

    def deliver_by_lda(self, user, raw):
        """As Postfix's mailbox_command does."""
        (self.folder / "log").chmod(0o666)
        environment = {"USER": user, "HOME": str(self.home(user))}
        command = ["/usr/lib/dovecot/dovecot-lda", "-c", self.config]
        subprocess.run(command, input=raw, env=environment, check=True, **as_user(self._uid))

    def login(self, user):
        client = MailClient("127.0.0.1", self.imap_port, timeout=120)
        client.login(user, "pw")
        return client


def quoted(mailbox):
    """In IMAP's modified UTF-7."""

    def encoded(run):
        return run[0].encode("utf-7").decode().replace("+", "&", 1).replace("/", ",")

    return '"' + re.sub(r"[^ -~]+", encoded, mailbox) + '"'


class MailClient(imaplib.IMAP4):
    def messages(self, mailbox):
        """Each message by its UID."""
        assert self.select(quoted(mailbox))[0] == "OK"
        uids = self.uid("SEARCH", "ALL")[1][0].split()
        return {uid: self.uid("FETCH", uid, "(BODY.PEEK[])")[1][0][1] for uid in uids}

    def find(self, mailbox, marker):
        """The UID and bytes of the one message that has `marker` in it."""
        (found,) = [(uid, raw) for uid, raw in self.messages(mailbox).items() if marker in raw]
        return found

    def move(self, source, target, marker):
        self.create(quoted(target))
        assert self.uid("MOVE", self.find(source, marker)[0], quoted(target))[0] == "OK"

    def upload(self, mailbox, raw):
        self.create(quoted(mailbox))
        assert self.append(quoted(mailbox), r"(\Seen)", None, raw)[0] == "OK"

    def move_by_upload(self, source, target, marker):
        uid, raw = self.find(source, marker)
        self.upload(target, raw)
        self.uid("STORE", uid, "+FLAGS", r"(\Deleted)")
        self.expunge()
