"""The outcome of SPF or of one DKIM signature, wherever it was checked."""

from typing import Literal, NamedTuple

Method = Literal["spf", "dkim"]


class Proof(NamedTuple):
    method: Method
    result: str  # a word of RFC 8601: pass, fail, softfail, none, temperror and so on
    domain: str
