"""The exceptions that users are meant to read."""


class UandmeError(ValueError):
    """A fault in the user's input or surroundings, told in one sentence and shown without a traceback."""


class OutOfMemory(UandmeError):
    """Of the computer or its GPU. A smaller piece of work may still fit."""
