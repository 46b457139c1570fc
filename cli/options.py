"""Kinds of option value that several commands share."""

import click


def utf8(value: str) -> str:
    """The `type` of an option that is text. Only a file's name may be any bytes."""
    try:
        value.encode()
    except UnicodeEncodeError:
        raise click.BadParameter("it is not UTF-8 text") from None
    return value
