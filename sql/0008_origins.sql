-- Where a session or a commit came from.

ALTER TABLE sessions ADD COLUMN continued_from TEXT;
ALTER TABLE transcripts ADD COLUMN continued_from TEXT;
CREATE INDEX transcripts_by_continued ON transcripts (continued_from) WHERE continued_from IS NOT NULL;

-- The id of the call that started a subagent. The session that made that call is its parent.
ALTER TABLE transcripts ADD COLUMN parent_call_id TEXT;
CREATE INDEX transcripts_by_parent_call ON transcripts (parent_call_id) WHERE parent_call_id IS NOT NULL;
CREATE INDEX calls_to_subagents ON calls (call_id) WHERE kind = 'subagent';

-- The records before this position were imported from another agent's session.
ALTER TABLE transcripts ADD COLUMN imported_until INTEGER NOT NULL DEFAULT 0;
CREATE INDEX transcripts_imported ON transcripts (cwd) WHERE imported_until > 0;

ALTER TABLE call_commits ADD COLUMN directory TEXT;
