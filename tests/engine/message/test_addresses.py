import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamctl.engine.message import mailboxes, read
from spamctl.milter.senders import authors


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b"a@b", [(b"", b"a@b")]),
        (b'"Doe, <J>" <a@b>, c@d (Cy)', [(b"Doe, <J>", b"a@b"), (b"Cy", b"c@d")]),
        (b"Doe, J <a@b>", [(b"Doe, J", b"a@b")]),
        (b"c@d <a@b>", [(b"c@d", b"a@b")]),
        (b"<Shop> News <a@b>", [(b"<Shop> News", b"a@b")]),
        (b"<a@b> (Al (Jr))", [(b"Al (Jr)", b"a@b")]),
        (b"Al a@b", [(b"Al", b"a@b")]),
        (b"team: a@b, c@d;", [(b"", b"a@b"), (b"", b"c@d")]),
        (b"nobody:;", []),
        (b"just a name", [(b"just a name", b"")]),
        (b"x <a@b", [(b"x", b"a@b")]),
        (b'"open \\', [(b"open \\", b"")]),
        (b"", []),
    ],
)
def test_mailboxes_are_split_into_name_and_address(value, expected):
    assert mailboxes(value) == expected


def test_a_long_list_is_cut():
    assert len(mailboxes(b"a@b, " * 500)) == len(mailboxes(b"a@b " * 500)) == 200


@given(st.text('a@.,;:<>()"\\ \x01', max_size=30).map(str.encode), st.booleans())
def test_nothing_is_read_from_outside_the_field(value, in_names):
    for name, address in mailboxes(value, in_names):
        assert name in value
        assert set(address) <= set(value)


def authors_of(*fields):
    return authors(read("".join(f"From: {field}\n" for field in fields).encode() + b"\nHello"))


@pytest.mark.parametrize(
    "field",
    [
        "[Shop] News <a@bank.example>",
        "Bank, Inc <A@Bank.Example.>",
        "a@bank.example <A@bank.example>",
        '"x@evil.example" <a@bank.example>',
        '"Bank <a@bank.example>',
        "Bank :-( <a@bank.example>",
        "(one (two) <x@evil.example>) a@bank.example",
        "(one \\) <x@evil.example>) a@bank.example",
        "a (x) @ bank (y) . example",
        "<@evil.example:a@bank.example>",
        "<<a@bank.example>>",
        "staff: a@bank.example;",
    ],
)
def test_an_untidy_from_has_the_one_author_that_clients_show(field):
    assert authors_of(field) == ["a@bank.example"]


def test_a_space_in_the_local_part_does_not_hide_the_domain_from_dmarc():
    assert authors_of("<the boss@bank.example>") == ["the boss@bank.example"]


@pytest.mark.parametrize(
    "fields",
    [
        ["a@bank.example, x@evil.example"],
        ["a@bank.example x@evil.example"],
        ["a@bank.example <x@evil.example>"],
        ["<a@bank.example> <x@evil.example>"],
        ["<x@evil.example> a@bank.example"],
        ["<a@bank.example <x@evil.example>"],
        ["<a@bank.example x@evil.example>"],
        ["a@bank.example@evil.example"],
        ["a@bank.example: x@evil.example;"],
        ["x@evil.example (a@bank.example"],
        ['"a@bank.example <x@evil.example>'],
        ["x@evil.example, Bank"],
        ["x@evil.example", "x@evil.example"],
        ["x@evil.example", "Bank:;"],
        ["B" * 20_000 + " <x@evil.example>"],
    ],
    ids=lambda fields: "|".join(fields)[:50],
)
def test_an_ambiguous_from_has_no_single_author_but_can_be_denied(fields):
    found = authors_of(*fields)
    assert len(found) > 1
    assert any(address.endswith("@evil.example") for address in found)
