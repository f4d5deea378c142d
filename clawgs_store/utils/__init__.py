"""Small helpers for text, times, paths, ids and JSON. They know nothing of the rest."""
