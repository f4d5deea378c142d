"""What a store follows, and what is new in it."""
