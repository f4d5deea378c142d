-- Edits and reads by the last part of their path, which a file keeps in every clone and on every machine.
CREATE INDEX call_edits_by_name ON call_edits (
    substr(file_path, length(rtrim(file_path, replace(replace(file_path, '/', ''), '\', ''))) + 1)
);
-- `call_edits` lacks the edits that have no result.
CREATE INDEX calls_by_name ON calls (
    substr(file_path, length(rtrim(file_path, replace(replace(file_path, '/', ''), '\', ''))) + 1)
) WHERE kind = 'read' OR kind = 'edit' AND outcome = 'unknown';

CREATE INDEX call_commits_by_hash ON call_commits (sha);
CREATE INDEX call_commits_by_subject ON call_commits (subject);
