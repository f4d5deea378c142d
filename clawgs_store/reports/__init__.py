"""Reading the store: sessions, conversations and usage."""
