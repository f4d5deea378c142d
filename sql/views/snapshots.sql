-- `clawgs.v2`, for every agent alike. Each value is one look-up by index, however long the transcript is.

CREATE VIEW check_states AS
SELECT
    transcript_id,
    session_id,
    agent,
    last_edit IS NOT NULL AS edited,
    -- Only work that started after the last edit is evidence about it. The latest validation decides.
    coalesce((
        SELECT passed FROM checks
        WHERE transcript_id = t.transcript_id AND kind = 'validation'
            AND position > coalesce(last_edit, -1) AND started > coalesce(last_edit, -1)
        ORDER BY position DESC LIMIT 1
    ), 0) AS validated,
    EXISTS (
        SELECT 1 FROM checks
        WHERE transcript_id = t.transcript_id AND kind = 'dirty_check' AND passed
            AND position > coalesce(last_edit, -1) AND started > coalesce(last_edit, -1)
    ) AS dirty_checked,
    EXISTS (
        SELECT 1 FROM checks
        WHERE transcript_id = t.transcript_id AND kind = 'commit' AND passed
            AND position > coalesce(last_edit, -1) AND started > coalesce(last_edit, -1)
    ) AS commit_seen
FROM (
    SELECT transcripts.id AS transcript_id, transcripts.session_id, files.agent, (
        SELECT position FROM checks WHERE transcript_id = transcripts.id AND kind = 'edit' AND passed
        ORDER BY position DESC LIMIT 1
    ) AS last_edit
    FROM transcripts JOIN files ON files.id = transcripts.file_id AND files.role = 'transcript'
    WHERE files.replaced_at IS NULL
) AS t;

-- A transcript has a signal from its first edit, or from the start if its reader says so.
CREATE VIEW commit_signals AS
SELECT
    session_id,
    edited AND validated AND dirty_checked AND NOT commit_seen AS candidate,
    edited, validated, dirty_checked, commit_seen, transcript_id
FROM check_states
WHERE edited OR EXISTS (SELECT 1 FROM signals WHERE signals.transcript_id = check_states.transcript_id AND kind = 'commit');

CREATE VIEW action_cues AS
SELECT
    session_id, kind, 'active' AS status, 'transcript' AS source, 'deterministic' AS confidence,
    CASE kind
        WHEN 'awaiting_user' THEN '["awaiting_user_input"]'
        WHEN 'commit_ready' THEN '["edit_seen","validation_succeeded","dirty_tree_checked_after_latest_edit",'
            || '"commit_not_seen_after_latest_edit"]'
        WHEN 'dirty_check_missing' THEN '["edit_seen","validation_succeeded",'
            || '"dirty_tree_check_not_seen_after_latest_edit","commit_not_seen_after_latest_edit"]'
        ELSE '["edit_seen","fresh_validation_not_seen","commit_not_seen_after_latest_edit"]'
    END AS evidence,
    ordinal, transcript_id
FROM (
    SELECT t.session_id, 'awaiting_user' AS kind, 1 AS ordinal, t.id AS transcript_id
    FROM transcripts AS t JOIN signals ON signals.transcript_id = t.id AND signals.kind = 'waiting'
    WHERE signals.number
    UNION ALL
    SELECT session_id, CASE
        WHEN NOT validated THEN 'validation_missing_after_edit'
        WHEN NOT dirty_checked THEN 'dirty_check_missing'
        ELSE 'commit_ready'
    END, 2, transcript_id
    FROM check_states
    WHERE edited AND NOT commit_seen
);

-- `extract` reads the two uncut views and applies the caller's limits. The public ones have the default limits.
CREATE VIEW uncut_actions AS
SELECT t.session_id, a.tool, a.detail, a.kind, a.ts, a.is_file_name, a.id AS action_id, t.id AS transcript_id
FROM transcripts AS t CROSS JOIN actions AS a ON a.id BETWEEN t.first_id AND t.last_id;

CREATE VIEW uncut_snapshots AS
SELECT
    t.session_id,
    f.agent AS tool,
    task.text AS user_task,
    -- A reply is an action but never the current tool.
    (
        SELECT id FROM actions WHERE id BETWEEN t.first_id AND t.last_id AND kind != 'text' ORDER BY id DESC LIMIT 1
    ) AS current_action_id,
    coalesce(context.number, 0) AS token_count,
    coalesce(waiting.number, 0) AS awaiting_user_input,
    waiting.text AS awaiting_user_text,
    phase.text AS phase,
    phase.timestamp AS phase_since,
    f.records + (f.tail IS 'record') AS events_seen,
    f.malformed + (f.tail IS 'malformed') AS malformed_lines_skipped,
    iif(f.format = 'document', f.disk_size, f.size) AS bytes_read,
    t.id AS transcript_id,
    f.id AS file_id
FROM transcripts AS t
JOIN files AS f ON f.id = t.file_id AND f.role = 'transcript' AND f.replaced_at IS NULL
LEFT JOIN signals AS task ON task.transcript_id = t.id AND task.kind = 'task'
LEFT JOIN signals AS context ON context.transcript_id = t.id AND context.kind = 'context'
LEFT JOIN signals AS waiting ON waiting.transcript_id = t.id AND waiting.kind = 'waiting'
LEFT JOIN signals AS phase ON phase.transcript_id = t.id AND phase.kind = 'phase';

CREATE VIEW recent_actions AS
SELECT
    t.session_id, a.tool, iif(a.is_file_name, a.detail, substr(a.detail, 1, 100)) AS detail, a.kind, a.ts,
    a.id - t.first_id AS ordinal, t.id AS transcript_id
FROM transcripts AS t
CROSS JOIN actions AS a ON a.id IN (
    SELECT id FROM actions WHERE id BETWEEN t.first_id AND t.last_id ORDER BY id DESC LIMIT 10
);

CREATE VIEW snapshots AS
SELECT
    s.session_id,
    s.tool,
    substr(s.user_task, 1, 300) AS user_task,
    a.tool AS current_tool,
    iif(a.is_file_name, a.detail, substr(a.detail, 1, 100)) AS current_tool_detail,
    s.token_count,
    s.awaiting_user_input,
    substr(s.awaiting_user_text, 1, 300) AS awaiting_user_text,
    s.phase,
    s.phase_since,
    s.events_seen,
    s.malformed_lines_skipped,
    s.bytes_read,
    s.transcript_id
FROM uncut_snapshots AS s
LEFT JOIN actions AS a ON a.id = s.current_action_id;
