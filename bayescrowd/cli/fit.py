"""`bayescrowd fit`."""

from pathlib import Path
from typing import Annotated

import typer

from bayescrowd.cli import outputs
from bayescrowd.cli.fit_options import Settings
from bayescrowd.cli.flag_groups import with_flags
from bayescrowd.cli.input_options import Source
from bayescrowd.cli.printing import print_fit, say
from bayescrowd.files import staged


@with_flags(Source)
@with_flags(Settings)
def fit(
    out: outputs.Out,
    settings: Settings,
    source: Source,
    history: Annotated[
        Path | None, typer.Option(metavar="DIR", help="An earlier fit, as the workers' prior.")
    ] = None,
    plots: Annotated[bool, typer.Option("--plots", help="Also write plots as PNG.")] = False,
) -> None:
    """Infer each item's class and each worker's accuracy, and write them to a folder."""
    outputs.check_output(out, outputs.FIT_FILES, [*source.paths, source.gold])
    labels = source.read()
    from bayescrowd import api

    (method,) = settings.build_methods(settings.method)
    result = api.fit(labels, settings.build_model(), method, history=history, seed=settings.seed)
    with staged(out) as folder:
        outputs.write_fit(result, folder, settings.prob)
        if plots:
            outputs.write_plots(result, folder, settings.prob)
    print_fit(result, settings.prob)
    say("", f"Wrote {', '.join(outputs.FIT_FILES)}{' and plots' * plots} to {out}.")
    outputs.note_stale_files(out)
