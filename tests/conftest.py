"""Every test gets an empty home, a new store and an environment with nothing else in it."""

import gc
import os
import sqlite3
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import settings

from clawgs_store.system.locks import locked
from real_agents import real  # noqa: F401
from rows import assert_sound, take_in
from sandbox import Sandbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")

# Each test makes a store, and waits for the disk several times. Only these folders' tests are about the disk itself.
ON_DISK = ("ingest", "store")
MEMORY = "/dev/shm"
# The slowest files start first and the quickest last, so that no worker is left alone with one at the end.
FOLDER_ORDER = {"web": -2, "maintenance": -1, "ingest": -1, "agents": 1}


def has_room_in_memory():
    """A container's is often small, and may not run programs."""
    if not os.access(MEMORY, os.W_OK):
        return False
    disk = os.statvfs(MEMORY)
    return disk.f_bavail * disk.f_frsize > 2 << 30 and not disk.f_flag & os.ST_NOEXEC


def pytest_addoption(parser):
    parser.addoption("--keep-files", dest="keeps_files", action="store_true", help="Keep each test's sandbox.")


def pytest_report_header():
    return f"sqlite: {sqlite3.sqlite_version}"


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Workers take turns with a file, so that in a new clone only the first compiles it and what it imports."""
    with locked(collector.path) if isinstance(collector, pytest.File | pytest.Directory) else nullcontext():
        return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "real" in item.fixturenames:
            item.add_marker(pytest.mark.real_agents)
        # One worker runs a whole file, or all that needs the site, so that what its tests share starts only once.
        group = "site" if {"browser", "site"} & {*item.fixturenames} else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))
    # Sorting by name mixes the folders, so that tests which mostly wait do not all run at once.
    items.sort(key=lambda item: (FOLDER_ORDER.get(item.path.parent.name, 0), item.path.name))


def pytest_collection_finish():
    # What is loaded stays loaded, so the collector need not look through it again and again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait: for the disk, tmux and servers."""
    return (yield) + 1


@pytest.fixture
def box_folder(request, tmp_path_factory):
    """The folder of a test's sandbox. It is deleted afterwards, since each store takes a few megabytes."""
    if request.config.getoption("keeps_files"):
        yield tmp_path_factory.mktemp("box")
        return
    in_memory = request.path.parent.name not in ON_DISK and has_room_in_memory()
    with tempfile.TemporaryDirectory(
        prefix="box", dir=MEMORY if in_memory else tmp_path_factory.getbasetemp(), ignore_cleanup_errors=True
    ) as folder:
        yield Path(folder)


@pytest.fixture(autouse=True)
def box(box_folder, monkeypatch):
    """The sandbox. Its environment is also this process's, so library calls are as isolated as commands."""
    sandbox = Sandbox(box_folder)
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
