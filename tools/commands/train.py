from pathlib import Path
from typing import Annotated

import typer

from notesort.core.files import check_writable
from notesort.models import save_model
from notesort.models.training import train
from notesort.tools.options import ConfigFile
from notesort.tools.terminal import progress_bars, say, several
from notesort.tools.training_options import (
    KernelName,
    Levels,
    MethodName,
    Regions,
    Seed,
    Tables,
    Wavelet,
    prepare,
)


def run(
    labels: Tables,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")
    ],
    method: MethodName = "default",
    wavelet: Wavelet = "haar",
    levels: Levels = 1,
    kernel: KernelName = None,
    regions: Regions = None,
    seed: Seed = 0,
    config: ConfigFile = None,
) -> None:
    """Train a model from label tables."""
    check_writable(output, b"header.npy", "a model")
    examples, options = prepare(labels, config, method, wavelet, levels, kernel, regions, seed)
    with progress_bars() as progress:
        trained = train(examples, options, progress)
    save_model(trained.model, output)
    say(
        f"Wrote {output}: {several(len(trained.model.designs), 'design')}, "
        f"from {len(trained.readings)} of {several(len(examples), 'row')}."
    )
    for advice in trained.advice or ["No design is thin on examples or easily confused."]:
        say(advice)
