-- Where the store lives. Found at any other path, it is a copy and is read as it is.
ALTER TABLE store ADD COLUMN path TEXT;
-- Whether it takes up its user's agents' folders unasked. NULL until its first use decides.
ALTER TABLE store ADD COLUMN is_own INTEGER;

-- Sources that a person removed. They are followed again only if they are named.
CREATE TABLE removed_sources (
    root_id INTEGER NOT NULL REFERENCES roots,
    part TEXT NOT NULL,
    PRIMARY KEY (root_id, part)
) WITHOUT ROWID;
