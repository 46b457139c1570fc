"""One MIME entity. Its text is decoded on first use."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from ._fields import decode_words, parse_parameters
from ._html import read_html
from ._text import find_urls, readable
from ._transfer import from_base64, from_quoted_printable, from_uuencoding
from .charsets import NO_CLAIM, to_utf8

Field = tuple[bytes, bytes]

META_CHARSET = re.compile(rb"<meta[^>]{0,200}?charset\s?=\s?[\"']?([\w-]{1,40})", re.IGNORECASE)
DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "base64": from_base64,
    "quoted-printable": from_quoted_printable,
    **dict.fromkeys(("uuencode", "x-uue", "x-uuencode"), from_uuencoding),
}
MESSAGE_TYPES = ("message/rfc822", "message/global")


class Link(NamedTuple):
    target: bytes
    label: bytes | None  # what the reader sees; None for an image, form or frame


class Part:
    """The message itself, a container or a leaf. All text is UTF-8 with LF line ends."""

    body = b""  # still transfer-encoded; empty for containers and for what is not text
    size = 0  # about the decoded size of a part that is not text
    is_text = False
    span = (0, 0)  # of an attached message: where it lies in the raw bytes

    def __init__(
        self, fields: list[Field], first: dict[bytes, bytes], parent: "Part | None"
    ) -> None:
        self.fields = fields  # unfolded, not decoded
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self._first = first  # the first value of each lower-case field name
        self.content_type, self.parameters = parse_parameters(first.get(b"content-type", b""))
        if "/" not in self.content_type:
            in_digest = parent and parent.content_type == "multipart/digest"
            self.content_type = "message/rfc822" if in_digest else "text/plain"
        self.encoding = parse_parameters(first.get(b"content-transfer-encoding", b""))[0]

    def field(self, name: bytes) -> bytes:
        """The first value under a lower-case name, not decoded, or b""."""
        return self._first.get(name, b"")

    @property
    def is_html(self) -> bool:
        return self.is_text and self.content_type in ("text/html", "application/xhtml+xml")

    @property
    def is_attachment(self) -> bool:
        return self.field(b"content-disposition")[:10].lower() == b"attachment"

    @property
    def filename(self) -> bytes:
        disposition = parse_parameters(self.field(b"content-disposition"))[1]
        return decode_words(disposition.get("filename") or self.parameters.get("name", b""))

    @property
    def charset(self) -> str:
        return self.parameters.get("charset", b"").decode("latin-1").lower().strip("' ")

    def decoded(self, body: bytes) -> bytes:
        """Undo this part's transfer encoding."""
        return DECODERS.get(self.encoding, bytes)(body)

    @cached_property
    def source(self) -> bytes:
        """The text with its transfer encoding and charset undone, markup and all."""
        data, charset = self.decoded(self.body), self.charset
        if charset in NO_CLAIM and self.is_html and not data.isascii():
            declared = META_CHARSET.search(data, 0, 2048)
            data = to_utf8(data, "", declared[1].decode().lower() if declared else "")
        else:
            data = to_utf8(data, charset)
        return data.replace(b"\r\n", b"\n") if ord("\r") in data else data

    @cached_property
    def _page(self) -> tuple[bytes, bytes, list[tuple[bytes, bytes | None]]]:
        return read_html(self.source) if self.is_html else (readable(self.source), b"", [])

    @property
    def text(self) -> bytes:
        """What a reader sees."""
        return self._page[0]

    @property
    def hidden(self) -> bytes:
        """Text that the markup keeps a reader from seeing."""
        return self._page[1]

    @property
    def markup_links(self) -> list[tuple[bytes, bytes | None]]:
        return self._page[2]

    @property
    def links(self) -> list[Link]:
        """The links in the markup, then the URLs written out in the text."""
        written = (Link(url, url) for url in find_urls(self.text))
        return [*map(Link._make, self.markup_links), *written]
