"""A private Dovecot on loopback, with the files of etc/dovecot. Any login has the password `pw`."""

import imaplib
import os
import shutil
import subprocess
from pathlib import Path

from .daemon import free_port, is_listening, wait_for
from .mta import public_folder

SHIPPED = Path(__file__).resolve().parents[2] / "etc" / "dovecot"
SETTINGS = """\
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap lmtp
ssl = no
hostname = mx.example.com
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  args = password=pw
}}
userdb {{
  driver = static
  args = uid={uid} gid={uid} home={folder}/mail/%d/%n allow_all_users=yes
}}
namespace inbox {{
  inbox = yes
  mailbox Bin {{
    special_use = \\Trash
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
    """Mail belongs to `uid`. `spamctl` is the command line that stands in for /usr/bin/spamctl."""

    def __init__(self, program, uid, spamctl):
        self.folder = public_folder()
        self.imap_port, self.lmtp_port = free_port(), free_port()
        scripts = self.folder / "spamctl"
        shutil.copytree(SHIPPED, scripts)
        for path in scripts.iterdir():
            text = path.read_text().replace("/etc/dovecot/spamctl", str(scripts))
            path.write_text(text.replace("/usr/bin/spamctl", spamctl))
        (self.folder / "mail").mkdir()
        os.chown(self.folder / "mail", uid, uid)
        config = self.folder / "dovecot.conf"
        ports = {"imap": self.imap_port, "lmtp": self.lmtp_port}
        settings = SETTINGS.format(folder=self.folder, uid=uid, **ports)
        config.write_text(f"{settings}!include {scripts}/spamctl-2.3.conf\n")
        subprocess.run([program("sievec"), "-c", config, scripts], check=True)
        self._command = [program("dovecot"), "-F", "-c", config]

    def __enter__(self):
        self._process = subprocess.Popen(self._command)
        wait_for(lambda: is_listening(self.lmtp_port) or self._process.poll() is not None)
        assert self._process.poll() is None, self.log
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def login(self, user):
        client = MailClient("127.0.0.1", self.imap_port, timeout=120)
        client.login(user, "pw")
        return client


class MailClient(imaplib.IMAP4):
    def messages(self, mailbox):
        """Each message by its UID."""
        assert self.select(mailbox)[0] == "OK"
        uids = self.uid("SEARCH", "ALL")[1][0].split()
        return {uid: self.uid("FETCH", uid, "(BODY.PEEK[])")[1][0][1] for uid in uids}

    def move(self, source, target, marker):
        """Move the one message that has `marker` in it."""
        (uid,) = [uid for uid, raw in self.messages(source).items() if marker in raw]
        assert self.uid("MOVE", uid, target)[0] == "OK"
