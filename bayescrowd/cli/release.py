"""`bayescrowd release`."""

from typing import Annotated

import typer

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import Certainty, FitFolder, MaxError, Question
from bayescrowd.cli.printing import say
from bayescrowd.cli.questions import one_question


def release(
    folder: FitFolder,
    audit: Annotated[
        str, typer.Argument(metavar="AUDIT", help="The table from `audit`, with truth filled in.")
    ],
    max_error: MaxError = 0.05,
    certainty: Certainty = 0.9,
    question: Question = None,
) -> None:
    """Find the most items that an audit lets you ship, with a bound on the share that is wrong."""
    out = outputs.folder_of(folder)
    names = [outputs.of_question(name, question) for name in ("release.csv", "release.json")]
    outputs.check_output(out, names, [audit], remedy=outputs.MOVE)
    fit = one_question(bc.load(folder), question)
    result = bc.release(fit, audit, max_error=max_error, certainty=certainty)
    outputs.save(out, dict(zip(names, (result.items(), result.summary()), strict=True)))
    refit = f"To correct the fit's other figures, fit into a new folder with --gold {audit}."
    say(result.advice(), refit, "", f"Wrote {', '.join(names)} to {out}.")
