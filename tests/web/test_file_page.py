"""A file's page and the links from commits, in real Chromium."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from repos import CART, TAX, Repo, Session
from sandbox import Sandbox, eventually
from served import HOSTILE, Served

SECRET = "no session saw this line"


def page_of(path):
    return "/file?" + urlencode({"path": path})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("files"))
    repo = Repo(box.root / "shop")
    first = repo.session().user("Total the cart").write("cart.py", CART)
    sha = first.commit(repo, "Add totals", **{"cart.py": CART})
    second = repo.session(2, hour=10).user(HOSTILE).say(HOSTILE, stop=None).change("cart.py", CART, CART + TAX)
    second.write("link.py", TAX).write("folder/private.txt", TAX).write("<b id=leak>.html", HOSTILE)
    second.call("Write", {"file_path": f"{repo.top}/refused.txt", "content": "x"}).result("No", error=True)
    second.run("echo 'x' >> private.txt").read("seen.txt", "x")
    repo.write("cart.py", f"{CART}{TAX}# {HOSTILE}\n")
    for name in ("private.txt", "refused.txt", "seen.txt", "untouched.txt", "other/cart.py"):
        repo.write(name, SECRET)
    (repo.top / "link.py").symlink_to("private.txt")
    (repo.top / "folder").symlink_to(".")
    for session in (first, second, Session(3, cwd="/Users/b/blog").user("Add tax").write("tax.py", TAX)):
        session.save(box.home)
    try:
        served = Served(box)
        served.top, served.sha = repo.top, sha
        eventually(lambda: len(box.sql("SELECT 1 FROM sessions")) == 3)
        yield served
    finally:
        box.stop_all()


def test_an_edit_leads_to_its_file_whose_lines_lead_back(page, site):
    page.goto("/session/00000001")
    page.locator(".step.call").first.hover()
    page.get_by_role("link", name="file", exact=True).click()
    expect(page.locator(".run .code")).to_have_text([CART, TAX, f"# {HOSTILE}"])
    expect(page.locator(".run").last).to_contain_text("unknown")
    assert page.locator("#leak").count() == 0
    assert page.evaluate("window.hacked") is None
    page.get_by_role("link", name="Total the cart").click()
    expect(page.locator(".target summary")).to_contain_text("cart.py")


def test_the_edits_are_listed_the_latest_first(page, site):
    page.goto(page_of(site.top / "cart.py"))
    page.get_by_role("link", name="2 edits").click()
    expect(page.locator("#edits .title")).to_have_text([HOSTILE, "Total the cart"])
    expect(page.locator("#edits .added")).to_have_text(["+3", "+3"])


def test_a_commit_links_to_its_session(page, site):
    for address, name in ((page_of(site.top / "cart.py"), site.sha[:8]), ("/clawgs/commits", site.sha[:7])):
        page.goto(address)
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator(".target summary")).to_contain_text("git commit")
    assert site.get(f"/commit/{site.sha}").status_code == 302
    assert site.get(f"/commit/{'f' * 40}").status_code == 404


def test_a_file_that_is_not_on_this_disk_is_rebuilt(page, site):
    page.goto(page_of("/Users/b/blog/tax.py"))
    expect(page.locator(".run")).to_contain_text(["Add tax"])
    expect(page.locator(".code")).to_have_text([TAX])
    page.goto(page_of(site.top / "<b id=leak>.html"))
    expect(page.locator("h1")).to_have_text("<b id=leak>.html")
    assert page.locator("#leak").count() == 0


@pytest.mark.parametrize(
    "name", ["untouched.txt", "refused.txt", "seen.txt", "other/cart.py", "cart.py/../seen.txt", "\0"]
)
def test_a_file_that_no_session_changed_is_not_served(site, name):
    answer = site.get(page_of(f"{site.top}/{name}"))
    assert (answer.status_code, SECRET in answer.text) == (404, False)


@pytest.mark.parametrize("name", ["link.py", "folder/private.txt", "private.txt"])
def test_neither_a_link_nor_a_commands_mention_opens_another_file(site, name):
    answer = site.get(page_of(site.top / name))
    assert (answer.status_code, SECRET in answer.text) == (200, False)


def test_the_same_path_on_another_machine_is_another_file(box, tmp_path):
    other = Sandbox(tmp_path)
    repo = Repo(box.root / "shop")
    repo.session().user("Go").write("cart.py", CART).save(other.home)
    other.run("import")
    box.run("merge", other.db)
    text = Served(box).get(page_of(repo.write("cart.py", SECRET))).text
    assert ("def total" in text, SECRET in text) == (True, False)
