"""Run spamctl as other Unix users, which only root can do."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from .mail import COMMAND
from .mta import public_folder, unavailable

# Ids that need no entry in the password file.
DAEMON, MAIL_USER, STRANGER = 61001, 61002, 61003
CHECKOUT = Path(__file__).resolve().parents[2]
NOT_NEEDED = (
    "test",
    "tests",
    "site-packages",
    "idlelib",
    "config-*",
    "__editable__*",
    "*.dist-info",
)
LARGE = ("scipy*", "sklearn", "matplotlib", "mypy*", "Cython", "fontTools", "pip", "PIL", "pillow*")


def as_user(uid):
    """Options for `subprocess`."""
    return {"user": uid, "group": uid, "extra_groups": [], "cwd": "/"}


def link_or_copy(source, target):
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy2(source, target)


def install(folder):
    """Put this interpreter and checkout in a folder, and return the variables that run them."""

    def copy(source, target, *left_out):
        ignore = shutil.ignore_patterns(*NOT_NEEDED, *left_out)
        shutil.copytree(source, folder / target, ignore=ignore, copy_function=link_or_copy)

    copy(sysconfig.get_path("stdlib"), f"lib/python{sysconfig.get_python_version()}")
    copy(sysconfig.get_path("platlib"), "packages", "spamctl", *LARGE)
    for name in ("engine", "milter", "cli"):
        copy(CHECKOUT / name, f"packages/spamctl/{name}")
    for library in Path(sysconfig.get_config_var("LIBDIR")).glob("libpython3*.so*"):
        link_or_copy(library, folder / "lib" / library.name)
    link_or_copy(sys.executable, folder / "python")
    return f"PYTHONHOME={folder} PYTHONPATH={folder}/packages LD_LIBRARY_PATH={folder}/lib"


@pytest.fixture(scope="session")
def public_spamctl():
    """A `spamctl` that anyone can run, even if Python or the checkout lies in root's home."""
    if os.geteuid():
        unavailable("only root can act as other users")
    folder = public_folder()
    try:
        subprocess.run([*COMMAND, "--help"], capture_output=True, check=True, **as_user(STRANGER))
        python = sys.executable
    except (OSError, subprocess.CalledProcessError):
        python = f"env {install(folder)} {folder}/python"
    script = folder / "spamctl"
    script.write_text(f"#!/bin/sh\nexec {python} -c '{COMMAND[-1]}' \"$@\"\n")
    script.chmod(0o755)
    yield script
    shutil.rmtree(folder)


@pytest.fixture
def shared_site(public_spamctl):
    """A site as the package sets it up: its daemon's user owns the state, and others reach it."""
    from .site import Site

    site = Site(public_folder(), mail_accounts=(str(MAIL_USER), "nobody"))
    site.state.mkdir()
    os.chown(site.state, DAEMON, DAEMON)
    site.state.chmod(0o711)

    def cli_as(uid, *arguments, input=b"", status=0, **options):
        command = [public_spamctl, *site.options, *arguments]
        done = subprocess.run(command, input=input, capture_output=True, **as_user(uid), **options)
        assert done.returncode == status, done.stderr.decode()
        return (done.stdout + done.stderr).decode()

    site.cli_as = cli_as
    yield site
    shutil.rmtree(site.folder)
