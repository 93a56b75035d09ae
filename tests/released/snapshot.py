"""What a release promises, as JSON: its interface, its output files and its seeded results.

`python -m tests.released.snapshot NAME`, run on a release's own code, writes NAME.json here.
A file that is here is never made again.
"""

import inspect
import json
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import bayescrowd as bc
from bayescrowd.cli.app import app, run
from docs.reference.generate import internal_note
from tests.crowds import independent, sharing_errors
from tests.every_model import EACH_MODEL_AND_METHOD, fitted
from tests.reference import fit_quietly

MODULES = ["bayescrowd"] + [
    f"bayescrowd.{name}" for name in ("plots", "datasets", "estimator", "textbook")
]
AUTO_CROWDS = {
    "independent": lambda: independent(400, 12, [0.5, 0.3, 0.2], 4, (0.55, 0.9))[0],
    "shared": lambda: sharing_errors(500, 12, [0.6, 0.3, 0.1], 6)[0],
}
AUTO_METHODS = {"em": bc.EM(), "gibbs": bc.Gibbs(chains=2, warmup=100, draws=400)}
SHORT, PLAIN = "--warmup 100 --draws 100", "--model dawid-skene"
COMMANDS = {
    "simulate": "simulate --classes 2 --out {simulate}",
    "em": "fit {simulate}/labels.csv --method em --plots --out {em}",
    "auto_em": "fit {simulate}/labels.csv --model auto --method em --parquet --out {auto_em}",
    "auto": f"fit {{simulate}}/labels.csv --model auto {SHORT} --out {{auto}}",
    "gibbs": f"fit {{simulate}}/labels.csv {PLAIN} --gold {{gold}} {SHORT} --out {{gibbs}}",
    "check": "check {gibbs} {gibbs}/fit.nc",
    "decide": "decide {gibbs} --min-accuracy 0.7",
    "plan": "plan {gibbs} --max-per-item 2",
    "predict": "predict {gibbs} {simulate}/labels.csv --out {predict}",
    "compare": f"compare {{simulate}}/labels.csv --truth {{gold}} {SHORT} --out {{compare}}",
}


def signatures(with_internal=False):
    """The arguments of every public function, class and method. An attribute has None."""
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            is_class = inspect.isclass(value)
            # Of a model or a method, only the constructor is public. Results are not constructed.
            is_settings = is_class and isinstance(getattr(value, "name", None), str)
            is_called = not is_class or is_settings or "estimator" in path
            found[path] = _arguments(value) if is_called else None
            if is_class and not is_settings and not issubclass(value, Exception):
                for member in {*dir(value), *getattr(value, "__dataclass_fields__", ())}:
                    if not member.startswith("_") and (
                        with_internal or f"`{member}`" not in internal_note(value)
                    ):
                        own = getattr(value, member, None)
                        found[f"{path}.{member}"] = _arguments(own) if callable(own) else None
    return dict(sorted(found.items()))


def _arguments(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def flags():
    """Each command's flags and arguments, with their defaults."""
    return {
        name: {
            flag: [each.required, repr(each.default)]
            for each in command.params
            for flag in each.opts
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def outputs(folder):
    """The columns or keys of each file that the commands write."""
    places = {name: folder / name for name in (*COMMANDS, "gold")}
    for name, command in COMMANDS.items():
        assert run(command.format(**places).split()) == 0
        if name == "simulate":
            pd.read_csv(places[name] / "truth.csv").head(30).to_csv(places["gold"], index=False)
    readers = {
        ".csv": lambda file: list(pd.read_csv(file)),
        ".parquet": lambda file: list(pd.read_parquet(file)),
        ".json": lambda file: list(_keys(json.loads(file.read_text()))),
    }
    return {
        file.relative_to(folder).as_posix(): readers.get(file.suffix, lambda file: [])(file)
        for file in sorted(folder.glob("*/*"))
    }


def _keys(value, prefix=""):
    if isinstance(value, list):
        yield from _keys(value[0], prefix) if value else ()
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield prefix + key
            yield from _keys(inner, f"{prefix}{key}.")


def auto_fit(crowd, method):
    return fit_quietly(AUTO_CROWDS[crowd](), "auto", AUTO_METHODS[method])


def results(fit):
    with warnings.catch_warnings(action="ignore"):
        predicted = bc.predict(fit, fit.labels)
    workers = fit.workers()
    figures = {
        "items": fit.items()["p_0"][60:100],
        "predicted": predicted["p_0"][60:100],
        "classes": fit.classes()["estimate"],
        "confusion": fit.confusion()["estimate"][:18],
        "accuracy": workers["accuracy"],
        "width": (workers["accuracy_high"] - workers["accuracy_low"]).fillna(0),
    }
    return {name: np.round(np.asarray(values), 7).tolist() for name, values in figures.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        promise = {"signatures": signatures(), "flags": flags(), "outputs": outputs(Path(scratch))}
    promise["results"] = {
        " ".join(case.values): results(fitted(*case.values)) for case in EACH_MODEL_AND_METHOD
    } | {
        f"auto {crowd} {method}": results(auto_fit(crowd, method))
        for crowd in AUTO_CROWDS
        for method in AUTO_METHODS
    }
    parts = (
        f' "{part}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n }"
        for part, entries in promise.items()
    )
    with Path(__file__).with_name(f"{sys.argv[1]}.json").open("x") as file:
        file.write("{\n" + ",\n".join(parts) + "\n}\n")
