from datetime import UTC, datetime, timedelta

from clawgs_store.demo import write_history
from clawgs_store.utils.times import stamp
from rows import assert_sound, take_in


def test_the_demo_history_is_recent_priced_and_has_one_of_everything(box):
    now = datetime(2026, 6, 10, 12, tzinfo=UTC)
    write_history(box.home, now)
    assert take_in() == []
    assert_sound(box.db)
    [(first, last)] = box.sql("SELECT min(started_at), max(last_activity_at) FROM sessions")
    assert first < stamp(now - timedelta(weeks=2))
    assert stamp(now - timedelta(hours=1)) < last < stamp(now)
    assert box.sql("SELECT count(DISTINCT project), count(DISTINCT agent) FROM sessions") == [(3, 2)]
    assert box.sql("SELECT count(parent_session_id), count(forked_from) FROM sessions") == [(1, 1)]
    assert set(box.column("SELECT outcome FROM tool_calls")) == {"ok", "failed", "rejected"}
    assert set(box.column("SELECT subtype FROM events")) >= {"rejection", "brief", "compaction"}
    assert all(box.sql(f"SELECT * FROM {table}") for table in ("commits", "pull_requests", "file_edits"))
    assert box.sql("SELECT * FROM usage WHERE cost_usd IS NULL") == box.sql("SELECT * FROM unknown_records") == []
