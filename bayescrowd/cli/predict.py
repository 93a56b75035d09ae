"""`bayescrowd predict`."""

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
    is_form = isinstance(fit, bc.QuestionFits)
    items = bc.predict(fit, source.paths, prob=prob, **source.keywords(form=is_form))
    files = {"items.csv": items}
    if isinstance(fit, bc.QuestionFits):
        files |= {"tags.csv": fit.tags(items)} if fit.pick_all else {}
        outputs.check_output(out, files, source.files())
        how = f"the fits of {counted(items['question'].nunique(), 'question')}"
    else:
        how, n_wrong = f"the {fit.model.name} fit", (1 - items["confidence"]).sum()
        how += "" if fit.scores else f", which expects about {n_wrong:,.0f} to be wrong"
    outputs.save(out, files)
    say(
        f"Labelled {counted(items['item'].nunique(), 'item')} with {how}.",
        f"Wrote {', '.join(files)} to {out}.",
    )
