"""Training. It needs the `train` extra, and takes all its features from the C core."""

from notesort.models.training.options import Options
from notesort.models.training.train import Trained, train

__all__ = ["Options", "Trained", "train"]
