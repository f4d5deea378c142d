-- Running agents, as of `checked_at`. Those that need a person come first, and then the longest in their state.
CREATE VIEW live_sessions AS
SELECT
    r.session_id,
    r.agent,
    r.state,
    r.since,
    r.waiting_for,
    coalesce(s.project, r.cwd) AS project,
    s.title,
    -- One look-up each. For a join, SQLite would first work the view out for every transcript.
    CASE r.state WHEN 'idle' THEN NULL WHEN 'needs_input' THEN r.asked_tool
        ELSE (SELECT current_tool FROM snapshots WHERE transcript_id = r.transcript_id)
    END AS current_tool,
    CASE r.state WHEN 'idle' THEN NULL WHEN 'needs_input' THEN r.asked_detail
        ELSE (SELECT current_tool_detail FROM snapshots WHERE transcript_id = r.transcript_id)
    END AS current_tool_detail,
    (
        SELECT awaiting_user_text FROM snapshots
        WHERE transcript_id = r.transcript_id AND r.state != 'busy' AND (r.state != 'needs_input' OR phase = 'question')
    ) AS awaiting_user_text,
    (SELECT token_count FROM snapshots WHERE transcript_id = r.transcript_id) AS token_count,
    r.cues,
    r.pid,
    r.pane,
    r.cwd,
    s.git_branch,
    r.source,
    r.checked_at,
    r.is_inferred
FROM running_agents AS r
LEFT JOIN sessions AS s USING (session_id)
ORDER BY CASE r.state WHEN 'needs_input' THEN 0 WHEN 'idle' THEN 1 WHEN 'unknown' THEN 2 ELSE 3 END, r.since;

-- The file in which each session's conversation goes on.
CREATE VIEW latest_transcripts AS
SELECT t.session_id, t.id AS transcript_id, roots.path AS root, files.path, roots.store_id
FROM transcripts AS t
JOIN files ON files.id = t.file_id
JOIN roots ON roots.id = files.root_id
WHERE t.id = (
    SELECT other.id FROM transcripts AS other JOIN files AS its ON its.id = other.file_id
    WHERE other.session_id = t.session_id AND other.kind IS NOT NULL AND its.role = 'transcript'
    ORDER BY its.replaced_at IS NULL DESC, other.last_activity_at DESC, other.file_key DESC LIMIT 1
);
