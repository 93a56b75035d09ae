"""`bayescrowd simulate`."""

from typing import Annotated

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.fit_options import MODEL_NAMES
from bayescrowd.cli.flags import Out, flag
from bayescrowd.cli.printing import say
from bayescrowd.errors import InputError

FILES = ("labels.csv", "truth.csv", "true_workers.csv", "parameters.json")


def simulate(
    out: Out,
    items: Annotated[int, flag("N", "The number of items.")] = 300,
    workers: Annotated[int, flag("M", "The number of workers.")] = 20,
    classes: Annotated[int, flag("K", "The number of classes.")] = 3,
    per_item: Annotated[int, flag("R", "The number of labels on each item.")] = 5,
    seed: Annotated[int, flag("S", "The random seed.")] = 0,
    model: Annotated[str, flag("NAME", f"The model to draw from: {MODEL_NAMES}.")] = "dawid-skene",
    systems: Annotated[
        int | None, flag("S", "Draw pairs of this many systems, in 2 classes or, with ties, 3.")
    ] = None,
    prior_class: Annotated[
        float | None, flag("A", "The Dirichlet prior's count for each class (default 10).")
    ] = None,
    prior_diagonal: Annotated[
        float | None, flag("D", "The prior's count for a worker's right answer (default 4.5).")
    ] = None,
    prior_off_diagonal: Annotated[
        float | None, flag("O", "The prior's count for each wrong answer (default 1.5 / (K - 1)).")
    ] = None,
) -> None:
    """Draw a crowd from a model, and write its labels and its true classes and parameters."""
    outputs.check_output(out, FILES, [])
    taken = [name for name in FILES if (out / name).exists()]
    if taken and "true_workers.csv" not in taken:
        raise InputError(f"{out} holds a {taken[0]} that was not simulated. Change --out.")

    from bayescrowd.catalogue import choose_model

    chosen = choose_model(
        model,
        prior_class=prior_class,
        prior_diagonal=prior_diagonal,
        prior_off_diagonal=prior_off_diagonal,
    )
    crowd = bc.simulate(
        items=items,
        workers=workers,
        classes=classes,
        per_item=per_item,
        model=chosen,
        seed=seed,
        systems=systems,
    )
    parameters = {name: array.tolist() for name, array in crowd.parameters.items()}
    tables = crowd.labels.to_frame(), crowd.truth.reset_index(), crowd.accuracy.reset_index()
    contents = *tables, {"model": model, "seed": seed} | parameters
    outputs.save(out, dict(zip(FILES, contents, strict=True)))
    say(f"Simulated {crowd.labels.n_labels:,} labels. Wrote {', '.join(FILES)} to {out}.")
