"""The failures that the program expects. Anything else is a bug, and shows its traceback."""


class InputError(Exception):
    """Bad usage or input (exit status 2). The message names the cause and the way forward."""


class RunError(Exception):
    """Something that a verdict depends on broke: the set-up, git, the model service (exit status 4)."""


def explain(error: Exception) -> str:
    import traceback

    from sandboxes.protocol import SandboxError

    if isinstance(error, InputError | RunError | SandboxError | OSError):
        return str(error)
    return f"This is a bug in runner: {error!r}\n{''.join(traceback.format_exception(error))}"
