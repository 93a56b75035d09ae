"""`bayescrowd assign`."""

from pathlib import Path
from typing import Annotated

import typer

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.flags import FitFolder, flag
from bayescrowd.cli.printing import MOST_ROWS, print_table, say
from bayescrowd.text import counted, listed


def assign(
    folder: FitFolder,
    n: Annotated[int, typer.Option("-n", metavar="N", help="The most labels to buy.")],
    capacity: Annotated[
        str | None, flag("FILE", "The available workers, with the most items that each can take.")
    ] = None,
    candidates: Annotated[
        str | None, flag("FILE", "The allowed pairs of item and worker, or the items alone.")
    ] = None,
    verdicts: Annotated[
        Path | None,
        flag("FILE", "Skip the workers whom this verdicts.csv blocks. By default, the fit's own."),
    ] = None,
    min_gain: Annotated[
        float, flag("G", "The least that a label must gain: its price over a wrong item's cost.")
    ] = 0.005,
) -> None:
    """Choose the next labels to buy: which items, and from whom."""
    from bayescrowd.reading.sides.availability import read_blocked
    from bayescrowd.results.overall import OVERALL

    out = outputs.folder_of(folder)
    outputs.check_output(out, ["assignments.csv"], [capacity, candidates], remedy=outputs.MOVE)
    fit, own = bc.load(folder), out / "verdicts.csv"
    blocked = read_blocked(verdicts or own, OVERALL) if verdicts or own.exists() else []
    rows = bc.assign(
        fit, n, capacity=capacity, candidates=candidates, blocked=blocked, min_gain=min_gain
    )
    outputs.save(out, {"assignments.csv": rows})
    if blocked:
        say(
            f"Skipped {counted(len(blocked), 'blocked worker')} in verdicts.csv: {listed(blocked)}."
        )
    if len(rows):
        say(
            f"Buy {counted(len(rows), 'label')}, on {counted(rows['item'].nunique(), 'item')}, "
            f"from {counted(rows['worker'].nunique(), 'worker')}:"
        )
        load = rows.groupby("worker")["gain"].agg(n_items="size", gain="sum")
        print_table(load.nlargest(MOST_ROWS, "n_items").reset_index())
    if len(rows) < n:
        say(f"No {'further ' * bool(len(rows))}label is both available and worth buying.")
    say("", f"Wrote assignments.csv to {out}.")
