"""Runs inside the sandbox, in the repo's own Python (3.6 or later), with the standard library only."""
