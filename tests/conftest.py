import os
import shutil
import tarfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.mta import unavailable

pytest_plugins = ["tests.support.accounts", "tests.support.site"]

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_home(tmp_path_factory):
    """Keep every test away from the state, cache and configuration of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("SPAMCTL_CONFIG", os.devnull)
        patch.delenv("SPAMCTL_STATE", raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of public corpora and samples beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the public corpora are not beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def corpus(shared, tmp_path_factory):
    """corpus("spamassassin") is the folder of that corpus, unpacked once.

    If its archive is missing the test is skipped, or in CI fails.
    """
    folder = tmp_path_factory.mktemp("corpora")

    @cache
    def unpack(name):
        if not (path := shared / "corpora" / f"{name}.tar.xz").exists():
            unavailable(f"the corpus {name} is missing from {path.parent}")
        with tarfile.open(path) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder)
        return folder / name

    return unpack


@pytest.fixture(scope="session")
def program():
    """program("postfix") is its path. If it is missing the test is skipped, or in CI fails."""

    def find(name):
        path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
        if path is None:
            unavailable(f"{name} is not installed")
        return path

    return find
