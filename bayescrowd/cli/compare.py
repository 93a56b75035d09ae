"""`bayescrowd compare`."""

from pathlib import Path
from typing import Annotated, Any

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.fit_options import FitFlags
from bayescrowd.cli.flags import Out, flag, with_flags
from bayescrowd.cli.input_options import FitSource
from bayescrowd.cli.printing import print_table, say
from bayescrowd.errors import InputError, quietly, warn

FILES = ("compare.json", "workers.csv", "disagreements.csv", "compare.png")


@with_flags(FitSource)
@with_flags(FitFlags)
def compare(
    out: Out,
    settings: FitFlags,
    source: FitSource,
    truth: Annotated[
        Path | None,
        flag("FILE", "True classes (item,truth) to score the fits on. The fits do not see them."),
    ] = None,
) -> None:
    """Fit by EM and by MCMC, and show where they and the majority vote differ."""
    outputs.check_output(out, FILES, [*source.files(), settings.worker_priors, truth])
    if (out / "fit.nc").exists():
        raise InputError(f"{out} holds a fit, whose workers.csv would be lost. Change --out.")
    from bayescrowd.reading.sides.gold import read_gold

    if (settings.method or "").strip().lower() == "em":
        raise InputError("compare always runs EM. --method names its rival: gibbs or nuts.")
    shared = settings.keywords()
    of_em, of_mcmc = (
        {name: shared.pop(name) for name in kind().options() if name in shared}
        for kind in (bc.EM, bc.NUTS)
    )
    of_em["method"] = "em"
    em = bc.fit(source.paths, **shared | of_em, **source.keywords(form=False))
    known = truth and read_gold(em.labels, truth, ordered=em.model.outcome.ordered)
    with quietly():
        mcmc = bc.fit(em.labels, **shared | of_mcmc)
    warn(*mcmc.estimate.findings, *(each for each in mcmc.checked if not each.among(em.checked)))
    result = bc.compare(em, mcmc, truth=known, prob=settings.prob)
    summary = result.summary()
    contents = summary, result.workers(), result.items(), bc.plots.comparison(result)
    outputs.save(out, dict(zip(FILES, contents, strict=True)))
    _print(summary)
    say("", f"Wrote {', '.join(FILES)} to {out}.")


def _print(summary: dict[str, Any]) -> None:
    import pandas as pd

    differ = summary["disagreements"]
    columns = {
        "seconds": summary["seconds"],
        "expected_errors": summary["expected_errors"],
        "against_vote": {"em": f"{differ['em_vote']:,}", "mcmc": f"{differ['mcmc_vote']:,}"},
        "accuracy": summary.get("accuracy", {}),
        "log_loss": summary.get("log_loss", {}),
    }
    table = pd.DataFrame(columns)
    print_table(table.rename(index={"mcmc": summary["mcmc"]["method"]}).reset_index(names="method"))
    say("", *summary["verdict"])
