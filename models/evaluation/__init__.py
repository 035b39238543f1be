"""Error rates against labels. It needs the `train` extra."""

from notesort.models.evaluation.folds import cross_validate
from notesort.models.evaluation.scores import score
from notesort.models.evaluation.trials import Trial, try_model

__all__ = ["Trial", "cross_validate", "score", "try_model"]
