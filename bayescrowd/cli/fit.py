"""`bayescrowd fit`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.fit_options import FitFlags
from bayescrowd.cli.flags import Out, switch, with_flags
from bayescrowd.cli.input_options import FitSource
from bayescrowd.cli.printing import heading, print_fit, say
from bayescrowd.cli.questions import print_fits
from bayescrowd.cli.scale_options import Scale, checkpoint_for
from bayescrowd.errors import InputError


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
    files = outputs.fit_files(source.tables(), parquet=parquet)
    inputs = [*source.files(), settings.worker_priors]
    if not scale.process_id:
        outputs.check_output(out, (*files, *outputs.CALIBRATION_FILES), inputs)
    checkpoint, keywords = checkpoint_for(out), settings.keywords()
    keywords |= source.keywords(form=source.is_form)
    if source.is_form:
        if scale != Scale():
            raise InputError(
                "Several questions are fitted in one process, with no checkpoint. Drop --resume "
                "and --processes, or fit one question at a time with --label."
            )
        result: outputs.AnyFit = bc.fit_questions(source.paths, progress=True, **keywords)
    else:
        with scale.team() or nullcontext() as team:
            if team is not None and scale.process_id:  # Process 0 reads, and writes, for all.
                team.wait()
                say(f"Process {scale.process_id} has done its share. Process 0 writes the results.")
                return
            from bayescrowd.api import Run, fit_in

            scale.note_start(checkpoint)
            result = fit_in(Run(True, checkpoint, scale.resume, team), source.paths, **keywords)
    _hand_over(result, out, inputs, settings.prob, plots=plots, parquet=parquet)


def _hand_over(
    result: outputs.AnyFit, out: Path, inputs: list[Any], prob: float, *, plots: bool, parquet: bool
) -> None:
    from bayescrowd.checks.calibration import why_no_calibration
    from bayescrowd.checks.panel import panel
    from bayescrowd.runtime.checkpoint import discard

    with outputs.replacing_fit(out, inputs) as folder:
        names = outputs.write_fit(result, folder, prob, parquet=parquet)
        tested = {
            name: bc.calibrate(own, prob=prob)
            for name, own in result.by_question.items()
            if not why_no_calibration(own)
        }
        outputs.write_tables(folder, {q: outputs.calibration_tables(c) for q, c in tested.items()})
        if plots:
            outputs.write_plots(result, folder, prob)
    if isinstance(result, bc.Fit):
        discard(checkpoint_for(out))
        print_fit(result, prob)
    else:
        print_fits(result, prob)
    for name, each in tested.items():
        say("", *heading(name), *each.sentences()[: 1 if each.fit.is_measured else None])
    if isinstance(result, bc.Fit) and (judges := panel(result, tested.get(None), prob)):
        say(*judges.sentences())
    if not all(each.fit.is_measured for each in tested.values()):
        say(f"{outputs.CALIBRATION_FILES[0]} has the recalibrated probabilities.")
    names += outputs.CALIBRATION_FILES if tested else ()
    say("", f"Wrote {', '.join(names)}{' and plots' if plots else ''} to {out}.")
