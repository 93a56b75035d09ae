"""Help that lists a command's many flags under headings, with the usual ones first."""

from dataclasses import fields
from typing import Any

from typer.core import TyperCommand

from bayescrowd.cli.fit_options import FitFlags
from bayescrowd.cli.input_options import FitSource, Source
from bayescrowd.cli.scale_options import Scale


def _names(group: Any) -> list[str]:
    return [field.name for field in fields(group)]


# A flag is listed under the first heading that names it, and otherwise under `OTHER`.
HEADINGS = {
    "Arguments": ["paths"],
    "Usual flags": ["out", "item", "worker", "label", "gold", "model"],
    "Reading labels": _names(Source),
    "What else is known": [*_names(FitSource), "history", "fade"],
    "Priors": [*(name for name in _names(FitFlags) if "prior" in name), "uniform_classes"],
    "Output": ["prob", "plots", "parquet"],
    "Method": _names(FitFlags),
    "Large runs": _names(Scale),
}
OTHER = "Other flags"


class GroupedHelp(TyperCommand):
    """Typer has headings only in its Rich layout, which `app` turns off."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        left = {each.name: each.get_help_record(ctx) for each in self.get_params(ctx)}
        for heading, names in (HEADINGS | {OTHER: list(left)}).items():
            if rows := [row for name in names if (row := left.pop(name, None))]:
                with formatter.section(heading):
                    formatter.write_dl(rows)
