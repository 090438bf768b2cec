"""The error that blames the input rather than the program."""


class InputError(ValueError):
    """Wrong input or usage. The message names the cause, then the remedy."""
