"""Every test gets an empty home, a new store and an environment with nothing else in it."""

import os
import sqlite3
import time

import pytest
from hypothesis import settings

from real_agents import real  # noqa: F401
from rows import assert_sound, take_in
from sandbox import Sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


def pytest_report_header():
    return f"sqlite: {sqlite3.sqlite_version}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "real" in item.fixturenames:
            item.add_marker(pytest.mark.real_agents)
    # The slowest files start first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("web", "maintenance", "ingest", "crew"))


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait: for the disk, tmux and servers."""
    return (yield) + 1


@pytest.fixture(autouse=True)
def box(tmp_path_factory, monkeypatch):
    """The sandbox. Its environment is also this process's, so library calls are as isolated as commands."""
    sandbox = Sandbox(tmp_path_factory.mktemp("box"))
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
    time.tzset()
    yield sandbox
    sandbox.stop_all()


@pytest.fixture
def stored(box):
    """Saves each transcript and imports it, in turn. Gives the sandbox back."""

    def store(*transcripts):
        for transcript in transcripts:
            transcript.save(box.home)
            assert take_in() == []
        assert_sound(box.db)
        return box

    return store
