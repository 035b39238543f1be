"""Errors whose text is written for the user: each names the cause and, if there is one, the
remedy."""


class NotesortError(Exception):
    """The job failed."""


class InputError(NotesortError, ValueError):
    """A file, setting or argument is wrong."""
