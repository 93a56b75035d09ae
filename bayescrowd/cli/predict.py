"""`bayescrowd predict`."""

from dataclasses import replace
from typing import Any

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import FitFolder, Out, with_flags
from bayescrowd.cli.input_options import BatchSource
from bayescrowd.cli.printing import say
from bayescrowd.errors import InputError
from bayescrowd.text import counted


@with_flags(BatchSource)
def predict(folder: FitFolder, source: BatchSource, out: Out) -> None:
    """Label a new batch with what a fit learned, without refitting."""
    outputs.check_output(out, ["items.csv"], source.files())
    if (out / "fit.nc").exists():
        raise InputError(
            f"{out} holds a fit, whose items.csv would be lost. Give --out a folder of its own."
        )
    fit = bc.load(folder)
    if source.probabilities:  # They may name a class that this batch's labels lack.
        classes: Any = list(fit.labels.classes)
        source = replace(source, classes=classes)
    items = bc.predict(fit, source.read())
    outputs.save(out, {"items.csv": items})
    say(
        f"Labelled {counted(len(items), 'item')} with the {fit.model.name} fit, which expects "
        f"about {(1 - items['confidence']).sum():,.0f} to be wrong.",
        f"Wrote items.csv to {out}.",
    )
