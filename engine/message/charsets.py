"""Bytes in a named charset to UTF-8, with labels read as the WHATWG Encoding Standard has them."""

import codecs
from functools import lru_cache

import webencodings

# Charsets that the web has banned but mail uses, and the supersets that senders really mean.
MAIL_CODECS = {
    "big5": "big5hkscs",
    "csiso2022kr": "iso2022_kr",
    "euc-kr": "cp949",
    "gbk": "gb18030",
    "hz-gb-2312": "hz",
    "iso-2022-jp": "iso2022_jp_ext",
    "iso-2022-kr": "iso2022_kr",
    "shift_jis": "cp932",
    "unicode-1-1-utf-7": "utf-7",
    "utf-16": "utf-16",
    "utf-7": "utf-7",
}
SEVEN_BIT_OR_WIDE = ("iso2022", "hz", "utf-7", "utf-16")
# Senders leave these defaults in place whatever they send.
NO_CLAIM = ("", "us-ascii", "ascii")


@lru_cache(maxsize=256)
def codec_of(label: str) -> codecs.CodecInfo | None:
    if label in MAIL_CODECS:
        return codecs.lookup(MAIL_CODECS[label])
    encoding = webencodings.lookup(label)
    if label in NO_CLAIM or encoding is None or encoding.name in ("replacement", "x-user-defined"):
        return None
    if encoding.name in MAIL_CODECS:
        return codecs.lookup(MAIL_CODECS[encoding.name])
    codec: codecs.CodecInfo = encoding.codec_info
    return codec


def to_utf8(data: bytes, label: str, guess: str = "") -> bytes:
    """Unlabelled text reads as in a mail client: UTF-8 if it is, or `guess`, or Windows-1252."""
    codec = codec_of(label[:40])
    if data.isascii() and not (codec and codec.name.startswith(SEVEN_BIT_OR_WIDE)):
        return data
    if codec is None:
        try:
            data.decode()
        except UnicodeDecodeError:
            codec = codec_of(guess[:40])
            if codec is None or codec.name.startswith((*SEVEN_BIT_OR_WIDE, "utf-8")):
                codec = codecs.lookup("cp1252")
        else:
            return data
    return codec.decode(data, "replace")[0].encode(errors="replace")
