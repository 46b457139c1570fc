"""What the private Postfix and Sendmail have in common: SMTP in, one file a message out."""

import os
import re
import shutil
import smtplib
import tempfile
import time
from pathlib import Path

import pytest

from .daemon import free_port, wait_for
from .milter_client import split_message


def public_folder(under="/tmp"):
    """A short path that an MTA's unprivileged processes can reach, unlike pytest's folders."""
    folder = Path(tempfile.mkdtemp(prefix="spamctl-", dir=under))
    folder.chmod(0o755)
    return folder


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def crlf(raw):
    return re.sub(rb"\r?\n", b"\r\n", raw)


class Delivered:
    """A message in the mailbox."""

    def __init__(self, path):
        self.path = path
        self.raw = path.read_bytes()
        self.fields, self.body = split_message(self.raw)

    def headers(self, name):
        """Each unfolded value under a name."""
        return [
            b" ".join(value.split()).decode("latin-1")
            for key, value in self.fields
            if key.lower() == name.lower().encode()
        ]

    def header(self, name):
        values = self.headers(name)
        assert len(values) <= 1, values
        return values[0] if values else None


class Mta:
    """Mail to anyone at example.com is delivered to the folder `mailbox`."""

    QUEUED: re.Pattern  # finds the queue id in the reply to a message

    def __init__(self):
        if os.geteuid():
            unavailable("an MTA starts only as root")
        self.folder = public_folder()
        self.port = free_port()
        self.log_file = self.folder / "mail.log"
        self.mailbox = self.folder / "mail" / "box" / "new"
        self._paths = {}
        self._seen = set()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def log(self):
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    def write(self, path, text):
        path.write_text(text)
        # Postfix pauses over a file that was changed within the last second.
        os.utime(path, (0, time.time() - 60))

    def connect(self, helo="mail.example.org"):
        smtp = smtplib.SMTP("127.0.0.1", self.port, local_hostname=helo, timeout=120)
        smtp.command_encoding = "latin-1"
        smtp.ehlo()
        return smtp

    def submit(self, smtp, raw, sender="sender@example.org", to="user@example.com"):
        """Send on an open connection, and return the queue id. A refusal raises SMTPDataError."""
        assert (answer := smtp.docmd(f"MAIL FROM:<{sender}>"))[0] == 250, answer
        assert (answer := smtp.docmd(f"RCPT TO:<{to}>"))[0] == 250, answer
        code, text = smtp.data(crlf(raw))
        if code != 250:
            raise smtplib.SMTPDataError(code, text)
        return self.QUEUED.search(text.decode())[1]

    def send(self, raw, sender="sender@example.org", **connection):
        with self.connect(**connection) as smtp:
            return self.submit(smtp, raw, sender)

    def deliver(self, raw, **options):
        """Send a message, and return its delivered copy."""
        return self.delivered(self.send(raw, **options))

    def delivered(self, queue_id):
        wait_for(lambda: self.has_delivered(queue_id), lambda: f"{queue_id}:\n{self.log[-3000:]}")
        return Delivered(self._paths[queue_id])

    def has_delivered(self, queue_id):
        if queue_id not in self._paths and self.mailbox.exists():
            for name in set(os.listdir(self.mailbox)) - self._seen:
                self._seen.add(name)
                path = self.mailbox / name
                for found in re.findall(rb"\sid (\w+)", path.read_bytes()[:8000]):
                    self._paths[found.decode()] = path
        return queue_id in self._paths
