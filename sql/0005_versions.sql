ALTER TABLE follows RENAME TO sources;
ALTER TABLE passed_over RENAME TO skipped_files;
ALTER TABLE packed_pieces RENAME TO originals;
ALTER TABLE places RENAME TO repositories;
ALTER TABLE folders RENAME TO cwd_hints;
ALTER TABLE spills RENAME TO external_outputs;
ALTER TABLE transcripts RENAME COLUMN stand_in TO fallback;
ALTER TABLE entries RENAME COLUMN shadowed TO duplicate;
