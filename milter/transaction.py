"""One message on its way in: its envelope, and as much of it as a verdict needs.

Memory is bounded however large the message is.
"""

from time import thread_time
from typing import TYPE_CHECKING

from ..engine.message import Message, Reader
from .headers import OWN_FIELDS, VERDICT_FIELD
from .origin import Origin

if TYPE_CHECKING:
    from .checks.inquiry import Inquiry

RECIPIENTS = 20  # named in the log
TRACE_FIELDS = 50  # Received, and Authentication-Results
SUBJECTS = 4
SIGNATURES = 4
VERDICT_NAMES = 200  # different names of verdict fields, besides the daemon's own
HEADER_BLOCK = 64 << 10  # fields are read in batches of this many bytes
SIGNED_BYTES = 8 << 20  # the largest message whose DKIM signatures are checked

WATCHED = ("received", "subject", "x-spam", "authentication-results", "dkim-signature")


class Transaction:
    def __init__(
        self, client: Origin, sender: str, authenticated: bool, seconds: float, keep_raw: bool
    ) -> None:
        """After `seconds` of processor time spent on the body, the rest of it is skipped."""
        self.client = client
        self.sender = sender
        self.authenticated = authenticated
        self.recipients: list[str] = []
        self.recipient_count = 0
        self.received: list[bytes] = []
        self.subjects: list[bytes] = []
        self.authentication_results: list[bytes] = []
        self.verdict_fields: dict[str, int] = {}  # how many came under each lower-case name
        self.signatures: list[bytes] = []
        self.raw = bytearray() if keep_raw else None  # None once it is of no use, or too large
        self.size = 0
        self.limits: set[str] = set()
        self.failure: Exception | None = None
        self.inquiry: Inquiry | None = None
        self._seconds = seconds
        self._reader = Reader()
        # An MTA does not show milters the Received field that it adds.
        self._lines = [b"Received: %s\r\n" % client.hop.field()]
        self._pending = 0
        self._in_body = False

    def add_recipient(self, address: str) -> None:
        self.recipient_count += 1
        if self.recipient_count <= RECIPIENTS:
            self.recipients.append(address)

    def add_field(self, name: str, value: bytes) -> None:
        line = b"%s:%s\r\n" % (name.encode("utf-8", "surrogateescape"), value)
        self._lines.append(line)
        self._pending += len(line)
        if (name := name.lower()).startswith(WATCHED):
            self._watch(name, value)
        if self._pending > HEADER_BLOCK:
            self._read_fields()

    def add_body(self, chunk: bytes) -> None:
        if not self._in_body:
            self._end_fields()
        self._read(chunk)

    def finish(self) -> Message:
        """Raises whatever went wrong while the message was read."""
        if not self._in_body:
            self._end_fields()
        if self.failure:
            raise self.failure
        return self._reader.finish()

    def _watch(self, name: str, value: bytes) -> None:
        if name == "received":
            if len(self.received) < TRACE_FIELDS:
                self.received.append(value[:2048])
        elif name == "subject":
            if len(self.subjects) < SUBJECTS:
                self.subjects.append(value)
        elif name == "authentication-results":
            if len(self.authentication_results) < TRACE_FIELDS:
                self.authentication_results.append(value[:4096])
        elif name == "dkim-signature":
            if len(self.signatures) < SIGNATURES:
                self.signatures.append(value)
        elif VERDICT_FIELD.fullmatch(name := name.rstrip()):
            counts = self.verdict_fields
            if name in counts or name in OWN_FIELDS or len(counts) < VERDICT_NAMES:
                counts[name] = counts.get(name, 0) + 1
            else:
                self.limits.add("verdicts")

    def _end_fields(self) -> None:
        self._in_body = True
        self._lines.append(b"\r\n")
        if not self.signatures:
            self.raw = None
        self._read_fields()

    def _read_fields(self) -> None:
        self._read(b"".join(self._lines))
        self._lines.clear()
        self._pending = 0

    def _read(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.raw is not None:
            self.raw += chunk
            if self.size > SIGNED_BYTES:
                self.raw = None
        if self.failure or self.authenticated:
            return
        if self._seconds <= 0:
            self.limits.add("time")
            return
        # The clock is a system call, and a short message cannot use up the time.
        started = thread_time() if self.size > HEADER_BLOCK else None
        try:
            self._reader.feed(chunk)
        except Exception as error:  # the MTA is not listening now: it hears at the end
            self.failure = error
        if started is not None:
            self._seconds -= thread_time() - started
