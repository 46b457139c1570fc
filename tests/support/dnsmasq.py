"""A private dnsmasq on loopback. It forwards nothing: a name that it lacks does not exist."""

import re
import subprocess

from .daemon import free_port, is_listening, wait_for


class Dnsmasq:
    """`lines` are those of its configuration, such as `host-record=a.example.org,192.0.2.1`."""

    def __init__(self, program, folder, lines):
        self.port = free_port()
        self.settings = f'servers = ["127.0.0.1"]\nport = {self.port}\n'
        self._log = folder / "dnsmasq.log"
        config = folder / "dnsmasq.conf"
        fixed = "no-resolv no-hosts bind-interfaces listen-address=127.0.0.1 local=/#/ local-ttl=60"
        config.write_text("\n".join([*fixed.split(), f"port={self.port}", *lines, ""]))
        self._command = [program, "--no-daemon", "--log-queries", f"--conf-file={config}"]

    def __enter__(self):
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(self._command, stderr=log)
        wait_for(lambda: is_listening(self.port) or self._process.poll() is not None)
        assert self._process.poll() is None, self._log.read_text()
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()

    @property
    def queries(self):
        """Every name asked so far."""
        return re.findall(r"query\[\w+\] (\S+)", self._log.read_text())
