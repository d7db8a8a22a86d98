"""The run record: one folder per run, from which every view is drawn."""
