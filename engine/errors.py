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
