"""Git: the user's repo, the run's own object store, and the folders that sandboxes mount."""
