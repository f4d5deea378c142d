from clawgs_store.live.pairing import Session, creation_time, pair
from clawgs_store.live.scanner import AgentProcess


def process(pid, started, args=(), open_files=()):
    return AgentProcess("codex", pid, 1, started, "/src", args, False, open_files)


def session(name, created, last_active):
    return Session(name, f"/{name}", created, last_active)


def paired(processes, *sessions):
    by_pid, untied, _ = pair(processes, sessions)
    return {pid: one.id for pid, one in by_pid.items()}, [one.id for one in untied]


def test_a_new_process_does_not_take_the_folders_previous_session():
    assert paired([process(1, 100)], session("old", 10, 99)) == ({}, [])


def test_an_open_file_wins_over_a_newer_session():
    holder = process(1, 100, open_files=("/held",))
    assert paired([holder], session("held", 0, 50), session("other", 101, 200)) == ({1: "held"}, [])


def test_resuming_names_the_session_and_forking_does_not():
    old = session("old", 0, 50)
    assert paired([process(1, 100, ("resume", "old"))], old) == ({1: "old"}, [])
    assert paired([process(1, 100, ("fork", "old"))], old) == ({}, [])


def test_two_in_one_folder_get_the_sessions_made_as_they_started():
    both = [process(1, 100), process(2, 105)]
    assert paired(both, session("a", 101, 900), session("b", 106, 500)) == ({1: "a", 2: "b"}, [])


def test_a_new_session_goes_to_the_process_that_fell_silent():
    both = [process(1, 100), process(2, 200)]
    sessions = session("a", 101, 700), session("b", 201, 500), session("new", 600, 800)
    assert paired(both, *sessions) == ({1: "a", 2: "new"}, [])


def test_a_new_session_that_either_may_have_started_is_listed_untied():
    both = [process(1, 100), process(2, 200)]
    sessions = session("a", 101, 400), session("b", 201, 500), session("new", 600, 800)
    assert paired(both, *sessions) == ({1: "a", 2: "b"}, ["new"])


def test_a_session_that_only_one_can_have_run_settles_the_other():
    both = [process(1, 100), process(2, 200)]
    assert paired(both, session("a", 0, 150), session("b", 0, 300)) == ({1: "a", 2: "b"}, [])


def test_processes_that_started_together_are_not_guessed_at():
    both = [process(1, 100), process(2, 100.1)]
    sessions = session("a", 101, 300), session("b", 101.2, 400), session("over", 150, 160)
    assert paired(both, *sessions) == ({}, ["b", "a"])


def test_only_a_version_7_id_gives_a_time():
    assert creation_time("018bcfe5-6800-7000-8000-000000000000", 5) == 1_700_000_000
    assert creation_time("018bcfe5-6800-4000-8000-000000000000", 5) == 5
    assert creation_time("my-own-choice-7", 5) == 5


def test_a_title_outweighs_times_and_arguments_and_only_times_are_inferred():
    titled = process(1, 100, ("resume", "a"))._replace(sessions_in_title={"new"})
    sessions = session("a", 0, 400), session("b", 201, 500), session("new", 600, 800)
    assert paired([titled, process(2, 200)], *sessions) == ({1: "new", 2: "b"}, [])
    assert pair([titled, process(2, 200)], sessions).inferred == {2}


def test_a_name_that_two_recent_sessions_have_is_no_evidence():
    titled = process(1, 100)._replace(sessions_in_title={"old", "a", "b"})
    assert pair([titled], [session("old", 0, 50), session("a", 101, 400)]).inferred == set()
    assert pair([titled], [session("a", 101, 400), session("b", 500, 600)]).inferred == {1}
