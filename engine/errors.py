"""Failures that a user can mend. Each is one line of text and an exit status from sysexits(3)."""

import os


class SpamctlError(Exception):
    """Base of every error that spamctl raises on purpose."""

    status = os.EX_SOFTWARE


class UsageError(SpamctlError):
    """The request makes no sense as given."""

    status = os.EX_USAGE


class DataError(SpamctlError):
    """An input was read but cannot be used."""

    status = os.EX_DATAERR


class NoInputError(SpamctlError):
    """An input is missing or unreadable."""

    status = os.EX_NOINPUT


class UnavailableError(SpamctlError):
    """A program, library or socket that the job needs is not to be had."""

    status = os.EX_UNAVAILABLE


class CannotCreateError(SpamctlError):
    """An output or the state folder cannot be written."""

    status = os.EX_CANTCREAT


class TemporaryError(SpamctlError):
    """A retry may succeed."""

    status = os.EX_TEMPFAIL


class ConfigError(SpamctlError):
    """The configuration has an unknown key or a bad value."""

    status = os.EX_CONFIG


class InputOutputError(SpamctlError):
    """The system refused a read or a write."""

    status = os.EX_IOERR


def explained(error: BaseException) -> SpamctlError:
    """Any exception as one line and a status.

    An unforeseen one is named with the place where it arose. Its own text is left out, because
    that may quote mail.
    """
    if isinstance(error, SpamctlError):
        return error
    if isinstance(error, OSError):
        return InputOutputError(str(error))
    place, trace = "", error.__traceback__
    while trace:
        module = trace.tb_frame.f_globals.get("__name__", "")
        if module.startswith("spamctl."):
            place = f" in {module}, line {trace.tb_lineno}"
        trace = trace.tb_next
    if isinstance(error, MemoryError):
        return SpamctlError(f"out of memory{place}")
    cause = f": {error}" if isinstance(error, ImportError) else ""
    return SpamctlError(f"internal error: {type(error).__name__}{place}{cause}")
