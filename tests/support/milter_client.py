"""A client for the milter protocol (version 6) that sends what Postfix would, to any milter.

    with MilterClient(daemon.address) as client:
        reply = client.check(raw)

It keeps to the steps that the milter negotiates, and writes once for each reply that it awaits.
`Letter(raw)` does the encoding ahead of time, for benchmarks.
"""

import re
import socket
import struct
from dataclasses import dataclass, field
from itertools import count

CHUNK = 65535
ALL_ACTIONS = 0x1FF
ALL_STEPS = 0x1FFFFF
LEADING_SPACE = 0x100000
# For each command: the flag that leaves it out, and the flag that leaves out its reply.
STEP_FLAGS = {
    b"C": (0x1, 0x1000),
    b"H": (0x2, 0x2000),
    b"M": (0x4, 0x4000),
    b"R": (0x8, 0x8000),
    b"T": (0x200, 0x10000),
    b"L": (0x20, 0x80),
    b"N": (0x40, 0x40000),
    b"B": (0x10, 0x80000),
}
ENDINGS = {b"c": "accept", b"a": "accept", b"r": "reject", b"t": "tempfail", b"d": "discard"}
FIELD = re.compile(rb"([^\s:]+)[ \t]*:(.*(?:\n[ \t].*)*)(?:\n|\Z)")
POSTFIX_MACROS = {"j": "mx.example.com", "v": "Postfix"}
QUEUE_IDS = count(0x100000)


def packet(command, data=b""):
    return struct.pack(">I", len(data) + 1) + command + data


def strings(*texts):
    return b"".join((text.encode() if isinstance(text, str) else text) + b"\0" for text in texts)


def macros(command, values):
    return packet(b"D", command + strings(*(text for pair in values.items() for text in pair)))


def split_message(raw):
    """The (name, value) of each field, as written, and the body with CRLF line ends."""
    raw = raw.replace(b"\r\n", b"\n")
    at = raw.find(b"\n") + 1 if raw.startswith(b"From ") else 0
    fields = []
    while found := FIELD.match(raw, at):
        fields.append((found[1], found[2]))
        at = found.end()
    return fields, raw[at:].removeprefix(b"\n").replace(b"\n", b"\r\n")


class Letter:
    """A message as milter packets."""

    def __init__(self, raw):
        fields, body = split_message(raw)
        fields = [(name, value.replace(b"\0", b"")[:60000]) for name, value in fields]
        self.spaced = [packet(b"L", strings(name, value)) for name, value in fields]
        self.unspaced = [
            packet(b"L", strings(name, value.removeprefix(b" "))) for name, value in fields
        ]
        self.chunks = [packet(b"B", body[at : at + CHUNK]) for at in range(0, len(body), CHUNK)]


@dataclass
class Reply:
    queue_id: str
    action: str = ""  # accept, reject, tempfail or discard
    text: str = ""  # the SMTP reply, if the milter set one
    quarantine: str | None = None
    added: list = field(default_factory=list)  # (name, value)
    changed: list = field(default_factory=list)  # (name, index, bytes); empty bytes delete

    def header(self, name):
        """The unfolded value of the one field added under a name, or None."""
        values = [" ".join(value.split()) for key, value in self.added if key == name]
        assert len(values) <= 1, values
        return values[0] if values else None


class MilterClient:
    """One SMTP session. `address` is a socket's path or (host, port)."""

    def __init__(
        self,
        address,
        ip="198.51.100.7",
        name="mail.example.org",
        helo="mail.example.org",
        offer=ALL_STEPS,
        timeout=30,
        known=POSTFIX_MACROS,
    ):
        if isinstance(address, tuple):
            self.socket = socket.socket(socket.AF_INET6 if ":" in address[0] else socket.AF_INET)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        else:
            self.socket, address = socket.socket(socket.AF_UNIX), str(address)
        self._input = self.socket.makefile("rb")
        self._output = []
        self._reply = Reply("")
        try:
            self.socket.settimeout(timeout)
            self.socket.connect(address)
            self.socket.sendall(packet(b"O", struct.pack(">III", 6, ALL_ACTIONS, offer)))
            _, self.actions, self.steps = struct.unpack_from(">III", self._read()[1])
            family = b"6" if ":" in ip else b"4"
            self._output.append(macros(b"C", known))
            self._step(b"C", [packet(b"C", strings(name) + family + b"\x9c\x40" + strings(ip))])
            self._step(b"H", [packet(b"H", strings(helo))])
        except BaseException:
            self.drop()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def check(self, message, **envelope):
        """Pass a whole message, raw bytes or a Letter, and return the milter's Reply."""
        self.begin(**envelope)
        self.send(message)
        return self.end()

    def begin(self, sender="sender@example.org", recipients=("user@example.com",), login=None):
        self._reply = Reply(f"{next(QUEUE_IDS):X}")
        self._output.append(macros(b"M", {"{auth_authen}": login} if login else {"i": ""}))
        self._step(b"M", [packet(b"M", b"<%s>\0" % strings(sender)[:-1])])
        self._step(b"R", [packet(b"R", b"<%s>\0" % strings(to)[:-1]) for to in recipients])
        self._step(b"T", [packet(b"T")])

    def send(self, message):
        letter = message if isinstance(message, Letter) else Letter(message)
        self._step(b"L", letter.spaced if self.steps & LEADING_SPACE else letter.unspaced)
        self._step(b"N", [packet(b"N")])
        self._step(b"B", letter.chunks)

    def end(self):
        if not self._reply.action:
            self._output += macros(b"E", {"i": self._reply.queue_id}), packet(b"E")
            self._reply.action = ENDINGS[self._await()]
        return self._reply

    def abort(self):
        self._output.append(packet(b"A"))

    def flush(self):
        self.socket.sendall(b"".join(self._output))
        self._output.clear()

    def close(self):
        try:
            self._output.append(packet(b"Q"))
            self.flush()
        except OSError:
            pass
        self.drop()

    def drop(self):
        """Hang up without a word."""
        self._input.close()
        self.socket.close()

    def _step(self, command, packets):
        left_out, unanswered = STEP_FLAGS[command]
        if self.steps & left_out or self._reply.action:
            return
        if self.steps & unanswered:
            self._output += packets
            return
        for one in packets:
            self._output.append(one)
            if (answer := self._await()) != b"c":
                self._reply.action = ENDINGS.get(answer, "")  # or else "skip the body"
                return

    def _read(self):
        head = self._input.read(5)
        if len(head) < 5:
            raise ConnectionError("the milter hung up")
        return head[4:], self._input.read(int.from_bytes(head[:4]) - 1)

    def _await(self):
        """Note each change that the milter asks for, and return its answer."""
        self.flush()
        reply = self._reply
        while True:
            command, data = self._read()
            if command in ENDINGS or command == b"s":
                return command
            if command == b"y":
                reply.text = data[:-1].decode()
                return b"t" if data.startswith(b"4") else b"r"
            if command in b"hi":
                name, value, _ = data[4 * (command == b"i") :].decode("latin-1").split("\0")
                reply.added.append((name, value))
            elif command == b"m":
                name, value, _ = data[4:].split(b"\0")
                reply.changed.append((name.decode("latin-1"), int.from_bytes(data[:4]), value))
            elif command == b"q":
                reply.quarantine = data[:-1].decode()
