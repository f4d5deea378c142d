"""Builders of small sessions in the formats of the agents that `transcripts.py` does not have."""
