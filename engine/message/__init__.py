"""Read raw mail as a mail client would, into one canonical form. Nothing is ever refused."""

from ._fields import decode_words, split_fields
from .message import Message, Reader, attached_messages, read, read_lazily
from .part import Link, Part

__all__ = [
    "Link",
    "Message",
    "Part",
    "Reader",
    "attached_messages",
    "decode_words",
    "read",
    "read_lazily",
    "split_fields",
]
