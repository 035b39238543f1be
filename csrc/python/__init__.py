"""Inspection by the C core, and the nouns that every part shares."""

from notesort.core.design import DIRECTIONS, Design, Direction, Money, currency_code, money
from notesort.core.errors import InputError, NotesortError
from notesort.core.geometry import Geometry
from notesort.core.grading import GRADES, Defect, Grade, Limits, Measurements, grade
from notesort.core.inspector import Inspector
from notesort.core.model import Method, Model
from notesort.core.verdict import REASONS, Verdict

__all__ = [
    "DIRECTIONS",
    "GRADES",
    "REASONS",
    "Defect",
    "Design",
    "Direction",
    "Geometry",
    "Grade",
    "InputError",
    "Inspector",
    "Limits",
    "Measurements",
    "Method",
    "Model",
    "Money",
    "NotesortError",
    "Verdict",
    "currency_code",
    "grade",
    "money",
]
