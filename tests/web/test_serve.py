"""The command: starting, stopping and what it says."""

import signal
import socket
import stat
from urllib.parse import urlsplit

import psutil

from clawgs_store.demo.transcripts import Claude, write
from clawgs_store.service import serve
from sandbox import eventually
from served import Served


def test_with_no_transcripts_it_says_where_it_looked_and_serves_what_comes(box):
    box.db = box.root / "odd #name?" / "history.sqlite"
    served = Served(box, "--no-open", "--port", 0, "--db", box.db, umask=0o022)
    home = served.get("/").text
    assert f"{box.home.resolve()}/.claude" in home
    assert 'href="/demo"' in home
    assert "No usage was found" in served.get("/usage").text
    assert any("link to a demo" in line for line in served.process.stderr)

    Claude().user("A first heron").save(box.home)
    eventually(lambda: served.get("/clawgs/events.json?_search=heron").json()["rows"])
    listening = [each for each in psutil.Process(served.process.pid).net_connections() if each.status == "LISTEN"]
    assert [each.laddr.ip for each in listening] == ["127.0.0.1"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in box.db.parent.iterdir()} == {0o600}

    served.process.send_signal(signal.SIGINT)
    assert served.process.communicate(timeout=60) == ("", "")
    assert served.process.returncode == 0


def test_the_demo_opens_a_browser_with_a_one_time_token_and_leaves_nothing(box):
    opened = box.root / "opened"
    browser = write(box.root / "browser", f'#!/bin/sh\necho "$1" >{opened}.new && mv {opened}.new {opened}\n'.encode())
    browser.chmod(0o755)
    Claude().user("My own secret work").save(box.home)
    served = Served(box, "--demo", "--port", 0, env={"BROWSER": str(browser)})
    eventually(opened.exists)
    ticket = f"/?{urlsplit(opened.read_text().strip()).query}"
    assert served.token not in ticket
    home = served.ask(ticket).text
    assert "/session/" in home
    assert "secret work" not in home
    assert served.ask(ticket).status_code == 401

    served.process.terminate()
    assert served.process.wait(60) == 0
    assert sorted(path.name for path in box.root.iterdir()) == ["browser", "home", "opened"]


def test_a_busy_port_is_an_error_only_if_it_was_named(box, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        error = box.run("serve", "--no-open", "--port", port, status=1).stderr
        assert error.startswith(f"error: cannot listen on port {port}: address already in use.")
        assert error.count("\n") == 1
        monkeypatch.setattr(serve, "USUAL_PORT", port)
        with serve.listen(None) as listener:
            assert listener.getsockname()[1] != port
