-- The public history. A join to `transcripts` is stated both ways, so that SQLite can start from either side.

CREATE VIEW texts AS
SELECT
    id, spaced, name_parts,
    iif(long_digest IS NULL, text, (SELECT text FROM long_texts WHERE digest = long_digest)) AS text
FROM entry_texts;

-- Exactly what `events_fts` holds.
CREATE VIEW searchable_texts AS
SELECT texts.id, coalesce(texts.spaced, texts.text) AS text
FROM texts JOIN entries ON entries.id = texts.id
WHERE NOT entries.duplicate;

-- `events` with the copies too. A copy is `inherited` if it is a duplicate, or if its fork marks it as copied.
CREATE VIEW all_events AS
SELECT
    e.id,
    t.session_id,
    e.event_type,
    e.timestamp,
    trim(replace(replace(replace(substr(x.text, 1, 160), char(13), ''), char(10), ' '), char(9), ' ')) AS summary,
    x.text,
    c.tool_name,
    c.file_path,
    r.input_tokens + r.cache_read_tokens + r.cache_write_tokens AS tokens_in,
    r.output_tokens AS tokens_out,
    CASE
        WHEN e.event_type IN ('user_message', 'command') OR e.subtype IN ('answer', 'rejection') THEN 'person'
        WHEN e.event_type = 'tool_result' THEN 'tool'
        WHEN e.event_type = 'system' THEN 'system'
        ELSE 'agent'
    END AS speaker,
    e.subtype,
    e.call AS call_event_id,
    EXISTS (
        SELECT 1 FROM rewinds
        WHERE transcript_id = t.id AND position > e.position AND target <= e.position AND on_live_path
    ) OR coalesce(e.position >= (
        SELECT continues_at FROM transcripts
        WHERE session_id = t.session_id AND kind IS NOT NULL
            AND file_key > substr(t.file_key, 1, instr(t.file_key, ' ')) || '~'  -- past other copies of this file
        ORDER BY file_key LIMIT 1
    ), 0) AS abandoned,
    e.removed,
    e.duplicate OR e.position < t.copied_until AS inherited,
    e.transcript_id
FROM entries AS e
JOIN transcripts AS t ON t.id = e.transcript_id AND e.id BETWEEN t.first_id AND t.last_id
LEFT JOIN texts AS x ON x.id = e.id
LEFT JOIN calls AS c ON c.id = e.call
LEFT JOIN responses AS r ON r.id = (SELECT min(id) FROM responses WHERE entry_id = e.id AND NOT duplicate);

CREATE VIEW events AS
SELECT
    id, session_id, event_type, timestamp, summary, text, tool_name, file_path, tokens_in, tokens_out,
    speaker, subtype, call_event_id, abandoned, removed
FROM all_events
WHERE NOT inherited;

-- The entries of `events`, for the views below. Each also bounds its own id by `first_id` and `last_id`.
CREATE VIEW counted_entries AS
SELECT e.*, t.session_id, t.first_id, t.last_id
FROM entries AS e JOIN transcripts AS t ON t.id = e.transcript_id
WHERE NOT e.duplicate AND e.position >= t.copied_until;

CREATE VIEW tool_calls AS
SELECT
    c.id AS event_id, e.session_id, e.timestamp, c.tool_name, c.kind, c.command, c.file_path,
    c.outcome, c.is_error, c.duration_ms, c.call_id, c.parent_call_id, c.result_id AS result_event_id
FROM calls AS c
JOIN counted_entries AS e ON e.id = +c.id AND c.id BETWEEN e.first_id AND e.last_id;

CREATE VIEW file_edits AS
SELECT
    d.call AS event_id,
    e.session_id,
    e.timestamp,
    d.file_path,
    CASE
        WHEN instr(d.file_path, s.worktree || '/') = 1 THEN substr(d.file_path, length(s.worktree) + 2)
        WHEN instr(d.file_path, s.project || '/') = 1 THEN substr(d.file_path, length(s.project) + 2)
        ELSE d.file_path
    END AS relative_path
FROM call_edits AS d
JOIN counted_entries AS e ON e.id = +d.call AND d.call BETWEEN e.first_id AND e.last_id
LEFT JOIN sessions AS s ON s.session_id = e.session_id;

CREATE VIEW commits AS
SELECT m.call AS event_id, e.session_id, e.timestamp, m.sha, m.subject, nullif(m.directory, '$?') AS directory, (
    SELECT CASE
        WHEN m.directory = '$?' THEN NULL  -- A script made it, and may have done so anywhere.
        WHEN m.directory IS NULL THEN s.project
        -- A folder of the session's own checkout. A session with no branch may have started above its repositories.
        WHEN instr(m.directory || '/', s.worktree || '/') = 1 AND s.git_branch != 'HEAD' THEN s.project
        ELSE coalesce((SELECT project FROM cwd_projects WHERE cwd = m.directory), m.directory)
    END
    FROM sessions AS s WHERE s.session_id = e.session_id
) AS project
FROM call_commits AS m
JOIN counted_entries AS e ON e.id = +m.call AND m.call BETWEEN e.first_id AND e.last_id;

CREATE VIEW pull_requests AS
SELECT p.entry_id AS event_id, t.session_id, p.timestamp, p.url
FROM pull_request_links AS p
JOIN transcripts AS t ON t.id = p.transcript_id
LEFT JOIN entries AS e ON e.id = p.entry_id
WHERE p.position >= t.copied_until AND NOT coalesce(e.duplicate OR e.position < t.copied_until, 0);
