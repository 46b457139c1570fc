"""No rule file makes the parser raise, and whatever rules it keeps can scan a message."""

import zlib

from spamctl.engine.message import read
from spamctl.engine.rules.compiler import Compiler
from spamctl.engine.rules.rule_set import RuleSet
from spamctl.engine.rules.sources import Source
from tests.support import mail

from .mime import NESTED

WORDS = [
    *(b"\nheader A ", b"\nbody B ", b"\nrawbody C ", b"\nuri D ", b"\nfull E ", b"\nmeta F "),
    *(b"\nmimeheader G ", b"\ndescribe A ", b"\nscore A 0", b"\ntflags B multiple maxhits="),
    *(b"\nif ", b"\nifplugin ", b"\nelse\n", b"\nendif\n", b"\nreplace_tag ", b"\nreplace_rules "),
    *(
        b"Subject",
        b"From:addr",
        b"From:name",
        b"ALL",
        b":raw",
        b"exists:",
        b"eval:",
        b" =~ ",
        b" !~ ",
    ),
    *(
        b"[if-unset: x]",
        b"(?:",
        b"(?=",
        b"(?!",
        b"(?<=",
        b"(?<!",
        b"(?<n>",
        b"(?i)",
        b"(?>",
        b"\\1",
    ),
    *(
        b"{2,9}",
        b"{999}",
        b"*?",
        b"++",
        b"[^a-z]",
        b"[[:alpha:]]",
        b"\\b",
        b"\\x{e9}",
        b"\\Q",
        b"\\z",
    ),
    *(b"/imsx", b"m{", b" && ", b" || ", b" >= ", b" / 0", b"rules_matching(*)", b"\xc3\xa9"),
]
SEEDS = [
    b"header A Subject =~ /(?i)free|\\bcash\\b/\ndescribe A text # note\nscore A 1.5\n",
    b"body __B /(\\w)\\1(?=e)[^x]{2,5}?$/m\ntflags __B multiple\nmeta M (__B > 1) && !A || 2 * C\n",
    b"if (version >= 3.004)\nuri U m{^https?://[^/]+\\.org}i\nelse\nrawbody R /<a\\s/\nendif\n",
    b"replace_tag A [a4]\nbody T /c<A>sh/\nreplace_rules T\nfull F /(?<!x)--b/\n",
    b"header E exists:To\nheader N From:addr !~ /@/ [if-unset: a]\n"
    b"mimeheader I Content-Type =~ /png/\n",
]
MESSAGES = [mail.spam(), NESTED]


def seeds():
    return SEEDS


def check(data):
    compiler = Compiler([Source("fuzz.cf", data)])
    # Hyperscan takes a thousand times longer to compile than the parser to read.
    if zlib.crc32(data) % 8 == 0 and len(data) < 1_000:
        rules = RuleSet(compiler.compile(), "fuzz")
        for raw in MESSAGES:
            assert set(rules.hit_names(read(raw))) <= set(compiler.rules)
