"""`clawgs.v2` snapshots of a transcript."""
