"""The examples in docs/blame.md and the README are what the commands print."""

import re
import shlex
from pathlib import Path

from repos import CART, Repo, Session

PAGES = [Path(__file__).parents[2] / name for name in ("docs/blame.md", "README.md")]


def without_ids(text):
    return re.sub(r" *\d{9,}| +event_id", " ID", text).split()


def story(repo):
    first = Session(0x5F3A9C21).user("Add a cart total that leaves out refunds")
    first.say("Refunds are negative prices, so I'll filter them out of the sum.", stop=None).write("cart.py", CART)
    first.commit(repo, "Add the cart total", **{"cart.py": CART})
    old = CART.splitlines()[-1]
    new = "    return max(0, round(subtotal - discount, 2))"
    second = Session(0xB27E04D8, start="2026-03-03T14:00:00").user("A big coupon makes the total negative")
    second.call("Edit", {"file_path": "/srv/shop/coupons.py", "old_string": "pass", "new_string": "raise"})
    second.result(
        "The user doesn't want to proceed. To tell you how, the user said:\nKeep the coupon valid", error=True
    )
    second.run("pytest", code=1).say("Then the total has to stop at zero.", stop=None).change("cart.py", old, new)
    second.run("pytest").commit(repo, "Stop the total at zero", **{"cart.py": CART.replace(old, new)})
    repo.write("cart.py", CART.replace(old, new) + "# TODO: currencies\n")
    return first, second


def test_the_guide_shows_real_output(stored, box):
    repo = Repo(box.root / "shop")
    stored(*story(repo))
    text = "".join(page.read_text() for page in PAGES)
    examples = re.findall(r"^\$ clawgs ((?:blame|why|recover) .*)\n((?:(?!\$ |```).*\n)*)", text, re.MULTILINE)
    assert len(examples) == 5
    for command, shown in examples:
        done = box.run(*shlex.split(command), cwd=repo.top)
        assert without_ids(done.stdout + done.stderr) == without_ids(shown)
