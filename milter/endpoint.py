"""Where the daemon listens. Postfix writes `inet:HOST:PORT` and libmilter `inet:PORT@HOST`;
either is understood, and each program is told it in its own way."""

import os
import re

from msgspec import Struct

UNIX = re.compile(r"(?:unix:|local:|(?=/))(?P<path>[^\0]+)")
LIBMILTER = re.compile(r"inet6?:(?P<port>\d{1,5})(?:@\[?(?P<host>[\w.:-]+)\]?)?", re.ASCII)
POSTFIX = re.compile(r"inet6?:\[?(?P<host>[\w.:-]+)\]?:(?P<port>\d{1,5})", re.ASCII)


class Endpoint(Struct, frozen=True):
    """A Unix socket if it has a path, or else a TCP one."""

    path: str = ""
    host: str = ""
    port: int = 0

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.host

    def __str__(self) -> str:
        """As libmilter and Sendmail write it."""
        if self.path:
            return f"unix:{self.path}"
        return f"{'inet6' if self.is_ipv6 else 'inet'}:{self.port}@{self.host}"

    def for_postfix(self, queue_directory: str) -> str:
        """A path under the queue directory is made relative, which works in and out of chroot."""
        if self.path:
            return "unix:" + self.path.removeprefix(queue_directory.rstrip("/") + "/")
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"inet:[{host}]:{self.port}" if self.is_ipv6 else f"inet:{host}:{self.port}"


def parse_endpoint(text: str, folder: str = ".") -> Endpoint:
    """A relative path starts from `folder`. Without a host, a port is on loopback."""
    if found := UNIX.fullmatch(text):
        return Endpoint(path=os.path.abspath(os.path.join(folder, found["path"])))
    found = LIBMILTER.fullmatch(text) or POSTFIX.fullmatch(text)
    if not found or not 0 < int(found["port"]) < 65536:
        raise ValueError(f"`socket` must be inet:PORT@HOST or unix:PATH, not {text!r}")
    loopback = "::1" if text.startswith("inet6") else "127.0.0.1"
    host = loopback if found["host"] in (None, "localhost") else found["host"]
    return Endpoint(host=host, port=int(found["port"]))
