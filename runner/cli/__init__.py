"""Thin commands. Their modules import next to nothing, so that `--help` is quick."""
