"""Tell a message from what is not mail by its first bytes, and name what it is instead."""

import re

from ..errors import DataError

HEAD = 1 << 16  # the bytes by which a file is judged
START = rb"(?:\xef\xbb\xbf)?\s*"
MAIL_FIELD = rb"(?:from|to|subject|received|return-path|message-id|content-type) ?:"
# It opens with an envelope or a field, and has one of the usual fields before any empty line.
HEADER = re.compile(
    rb"%s(?=>?From |[!-9;-~]+[ \t]*:)(?:(?!\r?\n).*\n)*?%s" % (START, MAIL_FIELD), re.IGNORECASE
)

EXPORT = "export it with doveadm, as docs/mail-clients.md shows"
NO_HEADER = "is not mail: it has no header"
DBOX = f"is in Dovecot's dbox format: {EXPORT}"
FOREIGN = {
    rb"CRYPTED\x03\x07": f"is encrypted by Dovecot's mail_crypt: {EXPORT}",
    rb"[12] (?:[A-Z][0-9a-f]+ ?)+\n\x01\x02": DBOX,
    rb"BABYL OPTIONS:": "is a Babyl file: convert it to an mbox with M-x unrmail in Emacs",
    rb"!BDN|\xd0\xcf\x11\xe0": "is an Outlook or Office file: save the mail as .eml or an mbox",
    rb"PK\x03\x04|7z\xbc\xaf|Rar!\x1a|(?s:.{99}\0.{157})ustar[\0 ]": (
        "is an archive: unpack it, and name the mbox or folder inside"
    ),
    rb"%PDF-": "is not mail: it is a PDF",
    rb"-----BEGIN PGP MESSAGE|-----BEGIN AGE ENC": "is encrypted: decrypt it first",
    rb"\xff\xfe|\xfe\xff|(?:[ -~]\0){4}": "is not mail: it is binary, or saved as UTF-16",
}
CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")  # ESC is text in ISO 2022


def has_header(head: bytes) -> bool:
    return bool(HEADER.match(head, 0, HEAD))


def require_text(name: str, head: bytes) -> None:
    """Refuse, with the cause, content that has no header and is no plain text either.

    Whatever has a header is mail, so that a sender cannot have a message refused by its body.
    """
    if has_header(head):
        return
    for magic, cause in FOREIGN.items():
        if re.match(magic, head):
            raise DataError(f"{name} {cause}")
    if CONTROL.search(head):
        raise DataError(f"{name} is not mail: it is binary, or encrypted")
