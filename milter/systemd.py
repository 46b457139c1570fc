"""Tell systemd how the daemon is doing (sd_notify(3)). Without systemd this does nothing."""

import os
import socket
from contextlib import suppress


def notify(*states: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            abstract = address.startswith("@")
            channel.sendto("\n".join(states).encode(), "\0" + address[1:] if abstract else address)
