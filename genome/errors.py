"""The two ways a command fails that a user can act on."""


class InputError(ValueError):
    """A setting, file or architecture can't be used. The message names the cause."""


class RunError(RuntimeError):
    """A run can't go on. What it finished is in its journal."""
