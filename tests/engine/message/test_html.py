import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from spamctl.engine.message import Link, read


def page(html):
    return read(b"Content-Type: text/html; charset=utf-8\n\n" + html.encode()).parts[0]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>one</p><P>two<br>three<td>four<td>five", "one\ntwo\nthree four five"),
        ("wo<b>r</b><!-- a > b -->d<x-y>s", "words"),
        ("a&amp;b &lt;&#233;&#xE9;&#150;&nbsp;&nbsp;&copy x&bogus; &", "a&b <éé– © x&bogus; &"),
        ("spl&shy;it&#8203;u\u200dp", "splitup"),
        ("<style>p > a {}</style><script>if (a<b) c</script><title>t</title>seen", "seen"),
        ("<title>never closed<body>seen", "seen"),
        ('<a title="a > b" href=x>seen</a> 1 < 2', "seen 1 < 2"),
        ("<!DOCTYPE html><?xml?><![if x]>seen<p", "seen"),
        ('<div style="font-size:0"><p style="font-size:9pt">seen', "seen"),
        ('<td bgcolor=navy><font color="#fff">seen', "seen"),
        ('<style>td {background: red}</style><td><font color="#fff">seen', "seen"),
        ('<p style="display:none">unseen<p>seen', "seen"),
        ("<i hidden>" + "<b>" * 300 + "seen", "seen"),
    ],
)
def test_the_text_is_what_a_reader_sees(html, text):
    assert page(html).text.decode() == text


@pytest.mark.parametrize(
    "attribute",
    [
        "hidden",
        'style="DISPLAY: None"',
        "style='color:red; visibility:hidden'",
        'style="font-size:1px"',
        'style="opacity:.0"',
        'style="max-height:0;overflow:hidden"',
        'style="position:absolute;left:-9999px"',
        'style="color:rgb(0, 0, 1);background:#000"',
        "color=#FEFEFE",
    ],
)
def test_hidden_text_is_kept_apart(attribute):
    part = page(f"pi<font {attribute}>pad<b>ding</b></font>lls")
    assert (part.text, part.hidden) == (b"pills", b"padding")


def test_links_have_their_target_and_label():
    part = page(
        '<a HREF=" http://a.example/?x&amp;y&copy=1">see <b>www.b.example</b></a><img src=c>'
    )
    assert part.links == [
        Link(b"http://a.example/?x&y&copy=1", b"see www.b.example"),
        Link(b"c", None),
        Link(b"www.b.example", b"www.b.example"),
    ]


ELEMENTS = st.recursive(
    st.sampled_from(["word ", "é&eacute;", "&#x4e2d;", "<br>", "<!-- c -->", "<img src='a>b'>"]),
    lambda inner: st.tuples(st.sampled_from(["div", "b", "span", "ul"]), st.lists(inner)).map(
        lambda pair: f"<{pair[0]} class='x'>{''.join(pair[1])}</{pair[0]}>"
    ),
)


@given(ELEMENTS)
def test_sound_html_has_the_text_that_a_full_parser_finds(html):
    expected = LexborHTMLParser(html).body.text()
    assert "".join(page(html).text.decode().split()) == "".join(expected.split())
