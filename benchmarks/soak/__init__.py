"""Faults, load and limits: every run must end in a true status, lose no work and leave nothing behind."""
