"""Label tables, pictures and model files. Training is in `notesort.models.training`."""

from notesort.models.examples import Example
from notesort.models.labels import read_labels
from notesort.models.pictures import read_picture
from notesort.models.storage import DEMO_MODEL, load_model, save_model

__all__ = ["DEMO_MODEL", "Example", "load_model", "read_labels", "read_picture", "save_model"]
