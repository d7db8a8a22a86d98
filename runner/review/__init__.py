"""What a user sees of a run, and does with it. Views read the record and nothing else."""
