"""The verdict: which trees to check, what the checks did there, and what follows from that."""
