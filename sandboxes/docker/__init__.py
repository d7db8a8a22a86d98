"""Sandboxes as containers, on Docker or any engine that speaks its API."""
