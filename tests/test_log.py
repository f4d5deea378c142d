import subprocess
import sys

import pytest

CODE = """if True:
    from clawgs_store.utils.log import get_logger
    log = get_logger("clawgs_store.part")
    log.debug("detail")
    log.warning("odd name: %s", "a\\x1b[2Jb")"""


@pytest.mark.parametrize(("level", "starts"), [("", ["warning"]), ("debug", ["debug", "warning"]), ("error", [])])
def test_the_log_goes_to_stderr_from_the_chosen_level_and_cannot_drive_the_terminal(box, level, starts):
    done = subprocess.run([sys.executable, "-c", CODE], env=box.env | {"CLAWGS_LOG": level}, capture_output=True)
    assert [line.partition(": ")[0] for line in done.stderr.decode().splitlines()] == starts
    assert b"\x1b" not in done.stderr


def test_a_program_with_its_own_logging_gets_the_records(box):
    code = "import logging; logging.basicConfig(format='mine %(levelname)s')\n" + CODE
    assert subprocess.run([sys.executable, "-c", code], env=box.env, capture_output=True).stderr == b"mine WARNING\n"
