"""Pulses: jobs that wake a member of the crew on a schedule, in the file formats of Clawa."""
