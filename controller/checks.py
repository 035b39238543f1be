"""Refuses a model or settings that would sort wrongly on this machine."""

from notesort.controller.settings import SortSettings
from notesort.core import InputError, Model
from notesort.driver import Device
from notesort.driver.speed import belt_speed


def check_setup(device: Device, model: Model, settings: SortSettings) -> None:
    if model.method == "paper" and not device.greeting.simulated:
        raise InputError(
            "A --method paper model can't reject, so it may not sort on a real machine. "
            "Train a default one."
        )
    if not model.geometry.resembles(device.geometry):
        raise InputError(
            f"The model is for frames of {model.geometry}, but the module's are "
            f"{device.geometry}. Train one on its scans."
        )
    settings.mode_on(device.greeting.gates)
    settings.withdrawn_of(model.designs)
    belt_speed(device.greeting, settings.rate)
