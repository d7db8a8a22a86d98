"""The failures that the program expects. Anything else is a bug, and shows its traceback."""


class InputError(Exception):
    """Bad usage or input (exit status 2). The message names the cause and the way forward."""


class RunError(Exception):
    """Something that a verdict depends on broke: the set-up, git, the model service (exit status 4)."""
