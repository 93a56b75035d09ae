"""`bayescrowd audit`."""

from typing import Annotated

import typer

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import Certainty, FitFolder, MaxError, Question, flag
from bayescrowd.cli.printing import say
from bayescrowd.cli.questions import one_question


def audit(
    folder: FitFolder,
    n: Annotated[int, typer.Option("-n", metavar="N", help="How many items the expert labels.")],
    max_error: MaxError = 0.05,
    certainty: Certainty = 0.9,
    seed: Annotated[int, flag("N", "The random seed.")] = 0,
    question: Question = None,
) -> None:
    """Draw the items that an expert should label, and forecast what they will certify."""
    fit, out = one_question(bc.load(folder), question), outputs.folder_of(folder)
    table = bc.audit(fit, n, max_error=max_error, certainty=certainty, seed=seed)
    if question is not None:  # so that it serves as gold for the form
        table.insert(1, "question", question)
    outputs.save(out, {(name := outputs.of_question("audit.csv", question)): table})
    say(table.attrs["advice"], "", f"Wrote {name} to {out}. Fill in its truth, then run release.")
