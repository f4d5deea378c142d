import subprocess
import sys

import pytest

CODE = """if True:
    import logging, sys
    from clawgs_store.cli.group import dispatch
    sys.argv[1:] = ["--version"]
    dispatch()
    log = logging.getLogger("clawgs_store.part")
    log.debug("detail")
    log.warning("odd name: %s", "a\\x1b[2Jb")"""


@pytest.mark.parametrize(("level", "starts"), [("", ["warning"]), ("debug", ["debug", "warning"]), ("error", [])])
def test_the_log_goes_to_stderr_from_the_chosen_level_and_cannot_drive_the_terminal(box, level, starts):
    done = subprocess.run([sys.executable, "-c", CODE], env=box.env | {"CLAWGS_LOG": level}, capture_output=True)
    assert [line.partition(": ")[0] for line in done.stderr.decode().splitlines()] == starts
    assert b"\x1b" not in done.stderr
