"""Looking after a store: restore, resume, forget, merge, backup, rebuild and doctor."""
