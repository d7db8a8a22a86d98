"""What no check can see, read from the diff. Only what the change adds counts."""
