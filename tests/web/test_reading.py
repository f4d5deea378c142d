"""Finding in a session, following it, and the ways between it and its subagents, in real Chromium."""

import re
from functools import partial

import pytest
from playwright.sync_api import expect

from clawgs_store.demo import transcripts
from clawgs_store.demo.transcripts import append, session_id
from clawgs_store.web.pages.search import COUNTED_AT_ONCE
from sandbox import eventually
from served import now

Claude = partial(transcripts.Claude, cwd="/srv/marsh")
LOG = "\n".join(
    f"heron {line} failed to land" if line in (100, 200, 300) else "atomic step to go" for line in range(400)
)

FILES = "SELECT path, size FROM files"


def store(site, *sessions):
    """Save transcripts and wait for them. Give the address of the first."""
    # The watcher may read a file before all of it is written.
    sizes = {(each.path.rpartition("/")[2], each.save(site.box.home).stat().st_size) for each in sessions}
    eventually(lambda: sizes <= {(path.rpartition("/")[2], size) for path, size in site.box.sql(FILES)})
    return f"/session/{sessions[0].id}"


def grow(site, transcript, change):
    written = len(transcript.records)
    change(transcript)
    append(site.box.home / transcript.path, transcript.records[written:])


@pytest.fixture(scope="module")
def herons(site):
    session = Claude(0x100).user("Count each heron").run("fly", LOG)
    return store(site, session.run("ls", "egret").say("One **grey** heron."))


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("q=heron+200+failed+to+land", ["heron 200 failed to land"]),
        ("q=her.n+2%5Cd%2B&mode=regex", ["heron 200"]),
        ("q=ron+20&mode=substring", ["ron 20"]),
        ("q=grey+heron&mode=exact", ["grey", " heron"]),
    ],
)
def test_a_hit_opens_at_what_matched(page, herons, query, wanted):
    page.goto(f"/search?{query}&project=marsh")
    page.locator(".hit").filter(has=page.locator("mark", has_text=wanted[0])).first.click()
    expect(page.locator(".target mark")).to_have_text(wanted)
    expect(page.locator("mark.current")).to_be_in_viewport(ratio=1)


@pytest.fixture(scope="module")
def storks(site):
    old = "\n".join("stilt" if line == 20 else f"reed {line}" for line in range(40))
    session = Claude(0x110).user("Ring the stork").edit("/srv/marsh/avocet.py", f"{old}\nmud", f"{old}\nsand")
    session.say("This is done.").say("A ringed bittern.")
    store(site, session, Claude(0x110, subagent="a1").user("Look around").say("A spoonbill."))


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("q=avocet.py&type=tool_use", "avocet.py"),
        ("q=stilt", "stilt"),
        ("q=spoonbill+stork", "spoonbill"),
        ("q=this+bittern&mode=exact", "This"),
    ],
    ids=["an edit's path", "its unchanged lines", "words shared with a subagent", "exact words apart"],
)
def test_a_hit_of_a_search_is_a_hit_in_its_session(page, storks, query, wanted):
    page.goto(f"/search?{query}&project=marsh")
    page.locator(".hit").filter(has=page.locator("mark", has_text=wanted)).first.click()
    expect(page.locator(".matches")).to_contain_text(" of ")
    expect(page.locator(".target mark")).to_have_text([wanted])


@pytest.mark.parametrize("mode", ["words", "exact"])
def test_words_in_different_events_are_each_found(page, herons, mode):
    page.goto(f"{herons}?find=egret+grey&mode={mode}")
    expect(page.locator(".matches")).to_contain_text("1 of 2")
    expect(page.locator("#steps mark")).to_have_text(["egret", "grey"])


def test_find_visits_each_occurrence_both_ways(page, herons):
    page.goto(f"{herons}?find=heron")
    stops = ["1 of 3", "2 of 3 (1/3)", "2 of 3 (2/3)", "2 of 3 (3/3)", "3 of 3"]
    for key, stop in [*(("n", stop) for stop in stops[:-1]), *(("p", stop) for stop in stops[::-1])]:
        expect(page.locator(".matches > span")).to_have_text(stop)
        expect(page.locator("mark.current")).to_be_in_viewport(ratio=1)
        page.keyboard.press(key)
    expect(page.locator(".matches > span")).to_have_text(stops[-1])


def test_find_keeps_the_view(page, herons):
    page.goto(f"{herons}?view=turns")
    page.get_by_label("Find in this session").fill("heron")
    page.keyboard.press("Enter")
    expect(page.locator(".matches")).to_contain_text("1 of 2")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".target")).to_contain_text("One grey heron.")
    page.get_by_label("Stop finding").click()
    expect(page.locator(".matches, .step.call")).to_have_count(0)


def test_every_tool_can_be_chosen_and_opens_its_count(page, site):
    session = Claude(0x101).user("Survey the avocet nests")
    for tool in range(12):
        for _ in range(13 - tool):
            session.call(f"Tool{tool}", {}).result("avocet nests")
    store(site, session)
    page.goto("/search?q=avocet+nests")
    page.get_by_text("2 more").press("Enter")
    page.get_by_role("link", name="Tool11 2").press("Enter")
    expect(page.locator(".toolbar")).to_contain_text("2 hits in 1 session")


def test_the_counts_of_many_hits_follow_their_page(page, site):
    session = Claude(0x1F1).user("Count the geese")
    for _ in range(COUNTED_AT_ONCE + 1):
        session.say("A barnacle.")
    store(site, session.call("Tally", {}).result("barnacle"))
    assert "Hits by tool" not in site.get("/search?q=barnacle").text
    page.goto("/search?q=barnacle")
    page.get_by_role("link", name="Tally 1").press("Enter")
    expect(page.locator(".toolbar")).to_contain_text("1 hit in 1 session")


def test_a_session_that_began_short_is_followed_through_a_burst_and_a_rewind(page, site):
    def burst(session):
        for turn in range(90):
            session.user(f"Step {turn}").say(f"Did {turn}.")

    live = Claude(0x102, start=now()).user("Begin").say("Begun.")
    begun = live.records[-1]["uuid"]
    page.goto(store(site, live))
    grow(site, live, burst)
    expect(page.get_by_text("Did 89.")).to_be_in_viewport()
    expect(page.locator(".about")).to_contain_text("91 prompts")

    title = {"type": "custom-title", "customTitle": "A better name", "sessionId": live.id}
    grow(site, live, lambda session: session.user("Start over", parentUuid=begun).raw(title))
    expect(page.locator("#steps").get_by_text("Start over")).to_be_in_viewport()
    expect(page.locator(".step.abandoned")).to_have_count(180)
    expect(page.locator(".step")).to_have_count(183)
    expect(page.locator("h1")).to_have_text("A better name")
    expect(page).to_have_title(re.compile("A better name"))


def test_a_running_call_gains_its_subagent_and_stays_unfolded(page, site):
    live = Claude(0x103, start=now()).user("Delegate").call("Agent", {"prompt": "Weigh the stork"})
    page.goto(store(site, live))
    page.locator(".call summary").press("Enter")
    Claude(0x103, subagent="stork", start=live.clock.isoformat()).user("Weigh the stork").save(site.box.home)
    expect(page.get_by_role("link", name="Open the subagent")).to_be_visible()
    grow(site, live, lambda session: session.result("Four kilos"))
    expect(page.get_by_text("Four kilos")).to_be_visible()
    expect(page.locator(".call summary")).to_be_focused()


def test_subagents_are_reached_from_their_own_calls_and_lead_back_to_them(page, site):
    parent = Claude(0x104).user("Split the work").edit("/srv/marsh/a/src/x.py").edit("/srv/marsh/a/src/x.py", "b", "c")
    briefs = ["Check", "Check twice", "Check", *(f"Part {number}." for number in range(12))]
    for brief in briefs:
        parent.call("Agent", {"prompt": brief})
    children = [
        Claude(0x104, subagent=f"kid{index:02}", start=parent.wait(5).clock.isoformat())
        .user(brief)
        .say(f"I am {index}.")
        for index, brief in enumerate(briefs)
    ]
    children[2].edit("/srv/marsh/b/src/x.py")
    page.goto(store(site, parent, *children))
    links = page.locator("a.subagent").evaluate_all("(links) => links.map((link) => link.href)")
    assert [re.search(r"kid(\d+)", link)[1] for link in links] == [f"{index:02}" for index in range(len(briefs))]

    expect(page.locator("#files li summary")).to_have_text(["a/src/x.py2", "b/src/x.py1"])
    page.get_by_title("/srv/marsh/a/src/x.py").press("Enter")
    page.get_by_role("link", name="Edit 2").press("Enter")
    expect(page.locator(".target .diff .added")).to_have_text("c")
    page.get_by_title("/srv/marsh/b/src/x.py").press("Enter")
    page.get_by_role("link", name="by a subagent").press("Enter")
    page.locator(".origin a").click()
    expect(page.locator(".target a.subagent")).to_have_attribute("href", re.compile("kid02"))


def test_a_fork_leads_back_to_the_last_event_that_it_copied(page):
    page.goto(f"/session/{session_id(5)}")
    page.keyboard.press("u")
    expect(page.locator(".target")).to_contain_text("It is fixed")
