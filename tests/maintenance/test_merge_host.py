"""`merge HOST:`, through the real ssh and an sshd of the test's own on loopback."""

import base64
import os
import pwd
import random
import shutil
import socket
import subprocess

import pytest

from clawgs_store.errors import ClawgsError
from clawgs_store.maintenance import transfer
from clawgs_store.system.ssh import parse_address
from histories import tangled
from sandbox import CLAWGS, OUTER_PATH, eventually
from transcripts import Claude, Pi, write


@pytest.fixture
def laptop(box, machine, monkeypatch):
    """A machine that `ssh laptop` reaches. All that it sends passes through `head -c $LIMIT` into the file `sent`."""
    ssh, sshd = (
        shutil.which(name, path=f"{OUTER_PATH}:/usr/sbin") or pytest.skip(f"{name} is not installed")
        for name in ("ssh", "sshd")
    )
    if pwd.getpwuid(os.getuid()).pw_shell.endswith(("nologin", "false")):
        pytest.skip("this account cannot log in")
    if not os.getuid() and not os.path.isdir("/run/sshd"):
        pytest.skip("under root, sshd needs the folder /run/sshd")
    remote, root = machine(), box.root
    (remote.home / ".local/bin").mkdir(parents=True)
    (remote.home / ".local/bin/clawgs").symlink_to(CLAWGS)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", root / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = f"""ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\nPidFile none
        StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no
        SetEnv HOME={remote.home} CLAWGS_DB={remote.db} PATH=/usr/bin:/bin\n"""
    client = f"""HostName 127.0.0.1\nPort {port}\nIdentityFile {root}/user\nIdentitiesOnly yes\nBatchMode yes
        UserKnownHostsFile {root}/known\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n"""
    write(root / "client", client.encode())
    box.processes.append(
        subprocess.Popen([sshd, "-D", "-E", root / "log", "-f", write(root / "server", server.encode())])
    )
    eventually(lambda: (root / "log").exists() and "listening" in (root / "log").read_text())
    remote.sent = root / "sent"
    wrapper = f"""#!/bin/bash
        echo Welcome
        {ssh} -F {root}/client "$@" <&0 > >(stdbuf -o0 head -c "${{LIMIT:-1G}}" | tee {remote.sent}) &
        exec >&-
        wait $!\n"""
    write(root / "bin/ssh", wrapper.encode()).chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/bin:/usr/bin:/bin")
    return remote


def noise(seed):
    """100 kB that cannot be compressed."""
    return base64.b64encode(random.Random(seed).randbytes(100_000)).decode()


def test_it_gives_what_a_merge_of_the_file_would_and_can_be_repeated(here, laptop, machine, monkeypatch):
    monkeypatch.setattr(transfer, "BATCH_FILES", 3)
    laptop.holds(Claude(50).user("Replaced"), files=tangled()).holds(Claude(50).user("Rewritten"))
    by_file, mine = machine("desk"), Pi(40).user("Hi")
    by_file.holds(mine).run("merge", laptop.db)
    here.holds(mine).run("merge", "laptop:")
    assert here.rows() == by_file.rows()
    for archive in ("SELECT name, size FROM files ORDER BY 1, 2", "SELECT data FROM originals ORDER BY 1"):
        assert here.sql(archive) == by_file.sql(archive)
    assert "Nothing new" in here.run("merge", f"laptop:{laptop.db}").stdout


def test_only_what_is_missing_is_sent(here, laptop):
    growing, both, forgotten, mine = (Claude(number).user(noise(number)) for number in range(1, 5))
    here.holds(both, forgotten, mine).run("forget", "--yes", forgotten.id)
    laptop.holds(growing, both, forgotten).run("merge", here.db)
    here.run("merge", "laptop:")
    assert 100_000 < laptop.sent.stat().st_size < 120_000
    growing.say("Not yet imported there").save(laptop.home)
    here.run("merge", "laptop:")
    assert laptop.sent.stat().st_size < 5000
    assert here.column("SELECT text FROM events WHERE session_id = ?", growing.id)[1:] == ["Not yet imported there"]
    assert here.column("SELECT session_id FROM sessions ORDER BY 1") == [growing.id, both.id, mine.id]


def test_a_file_that_starts_otherwise_is_sent_whole(here, laptop):
    here.holds(Claude().user("Start").user("To the right", uuid="right"))
    laptop.holds(Claude().user("Start").user("To the left, and further", uuid="left"))
    here.run("merge", "laptop:")
    assert here.column("SELECT text FROM events ORDER BY 1") == ["Start", "To the left, and further", "To the right"]


def test_a_cut_connection_keeps_what_came_and_the_next_merge_goes_on(here, laptop, monkeypatch):
    laptop.holds(*(Claude(number).user(noise(number)) for number in range(1, 5)))
    monkeypatch.setattr(transfer, "BATCH_FILES", 1)
    monkeypatch.setenv("LIMIT", "250000")
    with pytest.raises(ClawgsError, match="was cut"):
        here.run("merge", "laptop:")
    assert here.column("SELECT count(*) FROM sessions") == [2]
    assert "2 new sessions" in here.run("merge", "laptop:").stdout
    assert here.rows() == laptop.rows()


def test_a_damaged_file_there_is_reported_and_stops_no_other(here, laptop):
    laptop.holds(Claude(1).user("Damaged"), Claude(2).user("Sound"))
    laptop.sql(
        "UPDATE chunks SET data = x'00' WHERE file_id IN (SELECT id FROM files WHERE session_id = ?)", Claude(1).id
    )
    assert Claude(1).id in here.run("merge", "laptop:").stderr
    assert here.column("SELECT text FROM events") == ["Sound"]


def test_hosts_and_paths_stay_text(box, here, laptop):
    mark = box.root / "mark"
    for address in ("-oProxyCommand=touch $MARK:", f"laptop:$(touch {mark})", f"laptop:'; touch {mark}; '"):
        with pytest.raises(ClawgsError, match="cannot merge from"), pytest.MonkeyPatch.context() as patch:
            patch.setenv("MARK", str(mark))
            here.run("merge", "--", address)
    assert not mark.exists()


def test_a_missing_or_different_clawgs_is_named(here, laptop, monkeypatch):
    with pytest.raises(ClawgsError, match="was not found there"):
        here.run("merge", "laptop:", "--remote-clawgs", "/nowhere/clawgs")
    monkeypatch.setattr(transfer, "GREETING", b"clawgs merge 0, store format ")
    with pytest.raises(ClawgsError, match="another release"):
        here.run("merge", "laptop:")


def test_addresses_are_read_as_scp_reads_them():
    typed = ["me@laptop:", "laptop:~/a:b.db", "me@[::1]:a.db", "./a:b.db", "a.db"]
    assert list(map(parse_address, typed)) == [
        ("me@laptop", ""),
        ("laptop", "~/a:b.db"),
        ("me@::1", "a.db"),
        None,
        None,
    ]
