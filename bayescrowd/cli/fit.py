"""`bayescrowd fit`."""

from collections.abc import Collection, Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.check import CALIBRATION_FILES, calibrate_into
from bayescrowd.cli.fit_options import FitFlags
from bayescrowd.cli.flags import Out, switch, with_flags
from bayescrowd.cli.input_options import FitSource
from bayescrowd.cli.printing import note, print_fit, say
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
    files = outputs.fit_files(parquet, [*source.given(), *["tags"] * source.is_form])
    inputs = [*source.files(), settings.worker_priors]
    if not scale.process_id:
        outputs.check_output(out, (*files, *CALIBRATION_FILES), inputs)
    checkpoint = checkpoint_for(out)
    if source.is_form:
        result: outputs.AnyFit | None = _fit_questions(source, settings, scale)
    else:
        result = _fit_one(source, settings, scale, checkpoint)
    if result is None:
        say(f"Process {scale.process_id} has done its share. Process 0 writes the results.")
        return
    from bayescrowd.runtime.checkpoint import discard

    with outputs.replacing_fit(out, inputs) as folder:
        names = outputs.write_fit(result, folder, settings.prob, parquet=parquet)
        calibration = calibrate_into(result, folder, settings.prob)
        if plots:
            outputs.write_plots(result, folder, settings.prob)
    if isinstance(result, bc.Fit):
        discard(checkpoint)
        print_fit(result, settings.prob)
    else:
        print_fits(result, settings.prob)
    if calibration:
        say("", *calibration)
        names += CALIBRATION_FILES
    say("", f"Wrote {', '.join(names)}{' and plots' if plots else ''} to {out}.")


def _fit_one(
    source: FitSource, settings: FitFlags, scale: Scale, checkpoint: Path
) -> "bc.Fit | None":
    """None on a host that only helps."""
    with scale.team() or nullcontext() as team:
        if team is not None and scale.process_id:  # Process 0 reads, and writes, for all.
            team.wait()
            return None
        from bayescrowd import api
        from bayescrowd.runtime.run import Run

        model, earlier = settings.build_model(), api.earlier_fit(settings.history, bc.Fit)
        labels = source.read(ordered=api.reads_as_scale(model, earlier, source.classes))
        (method,), given = settings.build_methods(model, settings.method), settings.method_flags()
        scale.note_start(checkpoint)
        run = Run(progress=True, checkpoint=checkpoint, resume=scale.resume, team=team)
        others = settings.worker_priors, settings.fade
        result = api.fit_labels(labels, model, method, earlier, settings.seed, run, given, *others)
    _print_new_notes(labels.account.notes, result.labels.account.notes)
    return result


def _fit_questions(source: FitSource, settings: FitFlags, scale: Scale) -> "bc.QuestionFits":
    if scale != Scale():
        raise InputError(
            "Several questions are fitted in one process, with no checkpoint. Drop --resume and "
            "--processes, or fit one question at a time with --label."
        )
    from bayescrowd.api import earlier_fit
    from bayescrowd.questions import fit_form
    from bayescrowd.runtime.run import Run

    models, earlier = settings.build_models(), earlier_fit(settings.history, bc.QuestionFits)
    form = source.read_form(**models.reading(earlier))
    asked = {name: getattr(source, name) for name in ("questions", "question_column", "several")}

    def method_for(model: Any) -> Any:
        return settings.build_methods(model, settings.method)[0], settings.method_flags()

    run, others = Run(progress=True), (settings.worker_priors, settings.fade)
    fits = fit_form(form, asked, models, method_for, earlier, settings.seed, run, *others)
    _print_new_notes((*form.account.notes, *fits._account.doubts), fits._account.notes)
    return fits


def _print_new_notes(printed: Collection[str], notes: Iterable[str]) -> None:
    for text in notes:
        if text not in printed:
            note(text)
