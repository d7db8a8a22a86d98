"""The model at work: its conversation, the functions that it can call, and what stops it."""
