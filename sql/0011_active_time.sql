-- Time worked. See `ingest/active_time.py`.

-- A run of a transcript's events with no long pause in it. Times are milliseconds since 1970.
CREATE TABLE active_spans (
    transcript_id INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    PRIMARY KEY (transcript_id, end_ms)
) WITHOUT ROWID;
CREATE INDEX active_spans_by_time ON active_spans (end_ms, start_ms);

-- Entries up to this id are in its spans. At 0 the spans are made anew.
ALTER TABLE transcripts ADD COLUMN timed_until INTEGER NOT NULL DEFAULT 0;
-- The sum of its spans.
ALTER TABLE transcripts ADD COLUMN active_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN active_seconds INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sessions_by_host ON sessions (host);

CREATE TRIGGER timed_entry_changed AFTER UPDATE OF duplicate ON entries
BEGIN
    UPDATE transcripts SET timed_until = 0 WHERE id = new.transcript_id AND timed_until >= new.id;
END;
