"""The errors that a user can put right. Front ends print them as one line, without a traceback."""


class InputError(ValueError):
    """A file, a model or a setting cannot be used; the message names it and the cause."""
