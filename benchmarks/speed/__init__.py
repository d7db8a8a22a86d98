"""Timings: beside the peers, and at usual and ten times the usual size."""
