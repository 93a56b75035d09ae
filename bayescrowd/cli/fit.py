"""`bayescrowd fit`."""

from contextlib import nullcontext
from typing import Annotated

from bayescrowd.cli import outputs
from bayescrowd.cli.check import CALIBRATION_FILES, calibrate_into
from bayescrowd.cli.fit_options import FitFlags
from bayescrowd.cli.flags import Out, switch, with_flags
from bayescrowd.cli.input_options import FitSource
from bayescrowd.cli.printing import print_fit, say
from bayescrowd.cli.scale_options import Scale, checkpoint_for
from bayescrowd.files import staged


@with_flags(Scale)
@with_flags(FitSource)
@with_flags(FitFlags)
def fit(
    out: Out,
    settings: FitFlags,
    source: FitSource,
    scale: Scale,
    plots: Annotated[bool, switch("--plots", "Also write plots as PNG.")] = False,
    parquet: Annotated[
        bool, switch("--parquet", "Write the tables as Parquet instead of CSV.")
    ] = False,
) -> None:
    """Infer each item's class and each worker's accuracy, and write them to a folder."""
    files, checkpoint = outputs.fit_files(parquet, source.given()), checkpoint_for(out)
    if not scale.process_id:
        inputs = [*source.files(), settings.worker_priors]
        outputs.check_output(out, (*files, *CALIBRATION_FILES), inputs)
    with scale.team() or nullcontext() as team:
        if team is not None and scale.process_id:  # Process 0 reads, and writes, for all.
            team.wait()
            say(f"Process {scale.process_id} has done its share. Process 0 writes the results.")
            return
        labels = source.read()
        from bayescrowd import api
        from bayescrowd.runtime.checkpoint import discard
        from bayescrowd.runtime.run import Run

        model = settings.build_model()
        (method,), given = settings.build_methods(model, settings.method), settings.method_flags()
        scale.note_start(checkpoint)
        run = Run(progress=True, checkpoint=checkpoint, resume=scale.resume, team=team)
        result = api.fit_labels(
            labels,
            model,
            method,
            settings.history,
            settings.seed,
            run,
            given,
            settings.worker_priors,
            settings.fade,
        )
    had_fit = (out / "fit.nc").exists()
    with staged(out) as folder:
        outputs.write_fit(result, folder, settings.prob, parquet=parquet)
        calibration = calibrate_into(result, folder, settings.prob)
        if plots:
            outputs.write_plots(result, folder, settings.prob)
        outputs.back_up_namesakes(out, folder)
        written = [file.name for file in folder.iterdir()]
    discard(checkpoint)
    print_fit(result, settings.prob)
    if calibration:
        say("", *calibration)
    say("", f"Wrote {', '.join(files)}{' and plots' if plots else ''} to {out}.")
    if had_fit:
        outputs.note_stale_files(out, written)
