"""`bayescrowd predict`."""

from dataclasses import replace
from typing import Any

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import FitFolder, Out, Prob, with_flags
from bayescrowd.cli.input_options import BatchSource
from bayescrowd.cli.printing import say
from bayescrowd.errors import InputError
from bayescrowd.text import counted


@with_flags(BatchSource)
def predict(folder: FitFolder, source: BatchSource, out: Out, prob: Prob = 0.9) -> None:
    """Label a new batch with what a fit learned, without refitting."""
    outputs.check_output(out, ["items.csv"], source.files())
    if (out / "fit.nc").exists():
        raise InputError(
            f"{out} holds a fit, whose items.csv would be lost. Give --out a folder of its own."
        )
    fit = bc.load(folder)
    if isinstance(fit, bc.Fit):
        items = _predict_one(fit, source, prob)
        files, how = {"items.csv": items}, f"the {fit.model.name} fit"
        if not fit.model.is_ordinal:
            how += f", which expects about {(1 - items['confidence']).sum():,.0f} to be wrong"
    else:
        outputs.check_output(out, ["tags.csv"] if fit._tags else [], source.files())
        files = _predict_questions(fit, source, prob)
        how = f"the fits of {counted(files['items.csv']['question'].nunique(), 'question')}"
    outputs.save(out, files)
    say(
        f"Labelled {counted(files['items.csv']['item'].nunique(), 'item')} with {how}.",
        f"Wrote {', '.join(files)} to {out}.",
    )


def _predict_one(fit: "bc.Fit", source: BatchSource, prob: float) -> Any:
    # Probabilities may name a class that this batch's labels lack, and gold is rounded to a level.
    if source.probabilities or fit.model.is_ordinal:
        classes: Any = list(fit.labels.classes)
        source = replace(source, classes=classes)
    return bc.predict(fit, source.read(ordered=fit.model.is_ordinal), prob=prob)


def _predict_questions(fits: "bc.QuestionFits", source: BatchSource, prob: float) -> dict[str, Any]:
    from bayescrowd.decisions.questions import asked_again, batch_options
    from bayescrowd.results.questions import tag_sets

    source = replace(source, **asked_again(fits, vars(source)))
    items = bc.predict(fits, source.read_form(**batch_options(fits)), prob=prob)
    return {"items.csv": items} | ({"tags.csv": tag_sets(items, fits._tags)} if fits._tags else {})
