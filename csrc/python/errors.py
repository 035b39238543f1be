"""Errors whose text is written for the user. Each names the cause and any remedy."""


class NotesortError(Exception):
    """The job failed."""


class InputError(NotesortError, ValueError):
    """A file, setting or argument is wrong."""
