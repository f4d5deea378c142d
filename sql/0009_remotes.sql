-- Clones of one remote are one repository. A remote is written as `github.com/acme/shop`.

ALTER TABLE transcripts ADD COLUMN remote TEXT;
-- From git's own files: '' if they name none, and NULL if they have not been asked.
ALTER TABLE repositories ADD COLUMN remote TEXT;
-- From the transcripts of this directory, which outlive it. Of several, the first in the alphabet.
ALTER TABLE repositories ADD COLUMN stated_remote TEXT;
CREATE INDEX repositories_by_name
ON repositories (repository_name COLLATE NOCASE, repository, coalesce(nullif(remote, ''), stated_remote));
ALTER TABLE sessions ADD COLUMN repository TEXT;
