-- Exactly what `messages_fts` holds.
CREATE VIEW searchable_messages AS
SELECT texts.id, coalesce(texts.spaced, texts.text) AS text, texts.name_parts
FROM entries CROSS JOIN texts ON texts.id = entries.id
WHERE entries.id & 3 = 0 AND NOT entries.duplicate;

-- Those of a text that has since changed, or been forgotten.
CREATE VIEW unused_vectors AS
SELECT digest FROM vectors WHERE digest NOT IN (SELECT digest FROM turns WHERE digest IS NOT NULL);
