"""The links that come with notesort."""
