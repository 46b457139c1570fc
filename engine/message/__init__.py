"""Read raw mail as a mail client would, into one canonical form. Nothing is ever refused."""

from ._fields import decode_words, split_fields
from .message import Message, Reader, read
from .part import Link, Part

__all__ = ["Link", "Message", "Part", "Reader", "decode_words", "read", "split_fields"]
