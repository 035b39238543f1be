from notesort.core import NotesortError


class DeviceError(NotesortError):
    """The module can't be reached or doesn't behave."""


class LinkLost(DeviceError):
    """An open link stopped working. Opening it again may help."""
