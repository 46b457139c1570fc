"""Run the real `spamctl milter` in a process of its own.

with Daemon(folder, state, config='[policy]\\nreject = 20') as daemon:
    daemon.check(raw).header("X-Spam-Status")
"""

import os
import re
import signal
import socket
import subprocess
import textwrap
import time
from pathlib import Path

from spamctl.engine.engine import GTUBE

from .mail import COMMAND, ham
from .milter_client import MilterClient

PATIENCE = 60
GTUBE_MAIL = ham(body=GTUBE.decode())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what="the condition", seconds=PATIENCE):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, (
            f"gave up waiting for {what() if callable(what) else what}"
        )
        time.sleep(0.01)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def status_words(status):
    """The name=value words of an unfolded X-Spam-Status."""
    return dict(re.findall(r"(\w+)=(\S+)", re.sub(r",\s+(?=[A-Z_])", ",", status)))


class Daemon:
    """It listens on a free loopback port, or on the Unix socket `path`.

    `command` replaces the start of the command line; other options go to `subprocess.Popen`.
    A `steady` one does not self-train, so that its scores stay those of its lessons.
    """

    def __init__(
        self, folder, state=None, config="", path=None, command=COMMAND, steady=False, **options
    ):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.state = Path(state or self.folder / "state")
        self.config = self.folder / "spamctl.toml"
        self._steady = "\n[self_training]\nenabled = false\n" * steady
        self.configure(config)
        self.address = str(path) if path else ("127.0.0.1", free_port())
        self.socket = f"unix:{path}" if path else f"inet:{self.address[1]}@127.0.0.1"
        self.options = ["--config", str(self.config), "--state", str(self.state)]
        self.log_file = self.folder / "milter.log"
        self.output_file = self.folder / "milter.out"
        self.process = None
        self._command, self._popen_options = command, options

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def configure(self, config):
        self.settings = config
        self.config.write_text(config + self._steady)

    def start(self):
        starts = self.log.count("listening on")
        with self.log_file.open("ab") as log, self.output_file.open("wb") as output:
            self.process = subprocess.Popen(
                [*self._command, *self.options, "milter", "--socket", self.socket],
                **{"stdin": subprocess.DEVNULL, "stdout": output, "stderr": log}
                | self._popen_options,
            )
        try:
            wait_for(
                lambda: self.log.count("listening on") > starts or self.process.poll() is not None
            )
            assert self.process.poll() is None, self.log
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self, number=signal.SIGTERM):
        """Return the exit status."""
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(number)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def reload(self, config=None):
        """Return whether the daemon took the configuration."""

        def outcomes():
            return re.findall(r"configuration (reloaded|not reloaded)", self.log)

        if config is not None:
            self.configure(config)
        before = len(outcomes())
        os.kill(self.process.pid, signal.SIGUSR1)
        return wait_for(lambda: outcomes()[before:], lambda: self.log)[0] == "reloaded"

    def client(self, **connection):
        return MilterClient(self.address, **connection)

    def check(self, raw, sender="sender@example.org", login=None, **connection):
        """Pass one message on a connection of its own, and return the Reply."""
        with self.client(**connection) as client:
            return client.check(raw, sender=sender, login=login)

    def logged(self, queue_id):
        """The name=value words of a message's log line."""
        pattern = re.compile(rf"\b{queue_id}: (verdict=.*)\n")
        line = wait_for(lambda: pattern.search(self.log), f"the log line of {queue_id}")[1]
        return dict(word.split("=", 1) for word in line.split(" "))


def patched(code):
    """A command line that runs some Python in the daemon's process first, to plant a fault."""
    return [*COMMAND[:-1], f"{textwrap.dedent(code)}\n{COMMAND[-1]}"]
