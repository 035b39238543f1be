"""Sorting rules, note tracking, the loop, capture, the journal and reports."""

from notesort.controller.records import Deposit, Result
from notesort.controller.rules import Mode, Pocket, Rule
from notesort.controller.settings import SortSettings
from notesort.controller.startup import open_sorter
from notesort.controller.station import Station

__all__ = ["Deposit", "Mode", "Pocket", "Result", "Rule", "SortSettings", "Station", "open_sorter"]
