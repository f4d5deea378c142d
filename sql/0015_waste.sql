DROP INDEX entries_huge;
CREATE INDEX entries_huge ON entries (id, timestamp, text_length)
WHERE text_length >= 20000 AND event_type = 'tool_result' AND NOT duplicate;

CREATE INDEX entries_compactions ON entries (id) WHERE subtype = 'compaction' AND NOT duplicate;
