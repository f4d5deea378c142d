"""Every byte that was read, and what was forgotten."""
