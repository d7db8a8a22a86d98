"""Runs one check in a sandbox, and reads what its tools report."""
