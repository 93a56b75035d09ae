"""Write python.md from the docstrings, commands.md from the commands' help texts, and
warnings.md from the findings.

    python docs/reference/generate.py

It fails if something public is not described. `tests/docs/test_reference.py` checks the same, and
that the committed pages are up to date.
"""

import inspect
import pkgutil
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from importlib import import_module
from inspect import Parameter
from itertools import takewhile
from pathlib import Path
from typing import Any

import griffe
import typer

import bayescrowd as bc
from bayescrowd import datasets, estimator, plots, textbook
from bayescrowd.cli.app import app
from bayescrowd.cli.fit_options import FitFlags
from bayescrowd.cli.input_options import FitSource, Source
from bayescrowd.findings import Finding, Topic
from bayescrowd.inference.mcmc import MCMC
from bayescrowd.models.base import Model
from bayescrowd.options import Settings

FOLDER = Path(__file__).parent
MISSING = "NOT DESCRIBED"
NOTICE = "<!-- Written by generate.py. Edit the docstring or help text, and run it again. -->"
SEE_ALSO = """\
[Getting started](../getting-started.md) explains the terms, and [Output files](../outputs.md)
describes the results."""

PYTHON_INTRODUCTION = """\
Use these names after `import bayescrowd as bc`, as in `bc.fit` or `bc.plots.workers`. The last
group needs `from bayescrowd import estimator`. A field or method that is not listed is internal."""
NAMES = {
    "Reading labels": "read_labels Labels",
    "Fitting": "fit Fit load predict",
    "Models": "Model DawidSkene OneCoin ClassConditional Spammer Pooled Difficulty Subtypes "
    "RandomEffects Ordinal Auto",
    "Methods": "MCMC Gibbs NUTS EM",
    "Checking a fit": "check Check calibrate Calibration prior_predictive compare_models compare "
    "Comparison",
    "Deciding and reporting": "decide Decisions plan Plan write_report",
    "Spending less": "assign audit release Release",
    "Several questions": "fit_questions QuestionFits QuestionDecisions",
    "Your own NumPyro model": "numpyro_model from_numpyro",
    "Simulating": "simulate Simulation",
    "Errors and warnings": "BayescrowdError InputError BayescrowdWarning",
    "Plots": "workers confusion raters groups systems em_trace trace ranks comparison check "
    "calibration prior_predictive",
    "Public data sets": "names load Dataset",
    "The textbook model": "sample log_joint e_step expected_counts m_step model",
    "In place of crowd-kit": "DawidSkene OneCoinDawidSkene MACE MajorityVote",
}
MODULES = {
    "Plots": plots,
    "Public data sets": datasets,
    "The textbook model": textbook,
    "In place of crowd-kit": estimator,
}
SHARED_OPTIONS = {Model: "Options of the models", MCMC: "Options of the samplers"}

COMMANDS_INTRODUCTION = """\
`bayescrowd COMMAND --help` prints the same descriptions, and `bayescrowd --version` the version."""
COMMANDS = {
    "Trying it out": "demo simulate",
    "Looking at the labels": "inspect convert",
    "Fitting": "fit predict",
    "Checking a fit": "check compare",
    "Deciding and reporting": "decide plan report",
    "Spending less": "assign audit release",
}
READING = {field.name for field in fields(Source)}
SHARED_FLAGS = {
    "Flags for reading labels": READING - {"paths"},
    "Flags for what else is known": {field.name for field in fields(FitSource)} - READING,
    "Flags for the model and method": {field.name for field in fields(FitFlags)},
}


# Markdown


def link(text: str, heading: str | None = None) -> str:
    anchor = re.sub(r"[^\w -]", "", heading or text).lower().replace(" ", "-")
    return f"[{text}](#{anchor})"


def wrapped(text: str, indent: str = "") -> str:
    line = " ".join(text.split())
    return textwrap.fill(line, 100, subsequent_indent=indent, break_on_hyphens=False)


def bullets(descriptions: dict[str, str]) -> str:
    return "\n".join(wrapped(f"- `{name}`: {text}", "  ") for name, text in descriptions.items())


def page(title: str, introduction: str, contents: dict[str, list[str]], body: list[str]) -> str:
    rows = [f"| {link(topic)} | {', '.join(names)} |" for topic, names in contents.items()]
    table = "\n".join(["| topic | names |", "|---|---|", *rows])
    blocks = [f"# {title}", NOTICE, f"{introduction}\n{SEE_ALSO}", table, *body]
    return "\n\n".join(filter(None, blocks)) + "\n"


# The Python interface


def public_things() -> dict[str, dict[str, Any]]:
    """For each topic, its functions and classes by name."""
    left = {name: getattr(bc, name) for name in bc.__all__}
    left |= {kind.__name__: kind for kind in SHARED_OPTIONS}
    topics = {}
    for topic, names in NAMES.items():
        prefix = ""
        if module := MODULES.get(topic):
            prefix = module.__name__.removeprefix("bayescrowd.") + "."
            left |= {prefix + name: getattr(module, name) for name in module.__all__}
        topics[topic] = {prefix + name: left.pop(prefix + name) for name in names.split()}
    assert not left, f"Give {list(left)} a topic in NAMES."
    return topics


TOPICS = public_things()
HEADINGS: dict[Any, str] = {
    thing: f"class {name}" if inspect.isclass(thing) else f"{name}()"
    for things in TOPICS.values()
    for name, thing in things.items()
}
HEADINGS |= SHARED_OPTIONS | {module: topic for topic, module in MODULES.items()}


def sections(thing: Any, kind: str) -> list[Any]:
    """The contents of each section of this kind in the thing's own docstring."""
    text = inspect.cleandoc(thing.__doc__ or "")
    if is_dataclass(thing) and text.startswith(f"{thing.__name__}("):  # Python made this one up.
        text = ""
    parts = griffe.Docstring(text).parse("google", warnings=False, returns_multiple_items=False)
    return [part.value for part in parts if part.kind.value == kind]


def described(thing: Any, kind: str = "parameters") -> dict[str, str]:
    entries = [entry for part in sections(thing, kind) for entry in part]
    return {entry.name: entry.description or MISSING for entry in entries}


def prose(thing: Any) -> str:
    return "\n\n".join(sections(thing, "text")) or MISSING


def call(name: str, thing: Any) -> Iterator[str]:
    """The signature and arguments. Those that a base class or the module describes are linked."""
    # Types are left out, since the way that they print depends on the libraries' versions.
    given = inspect.signature(thing).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    parameters = {str(each).split("=")[0]: each for each in bare}  # `**reading` keeps its stars.
    own, links = described(thing), []
    texts = {key: own.get(key, MISSING) for key in parameters}
    texts |= {key: f"{MISSING} in the signature" for key in own if key not in parameters}
    for owner in thing.__mro__[1:] if inspect.isclass(thing) else [inspect.getmodule(thing)]:
        if shared := described(owner).keys() & texts.keys() - own.keys():
            texts = {key: text for key, text in texts.items() if key not in shared}
            links.append(f"The shared arguments are described under {link(HEADINGS[owner])}.")
            if owner in SHARED_OPTIONS:
                parameters = {key: parameters[key] for key in texts if key in parameters}
                parameters["**"] = Parameter("shared", Parameter.VAR_KEYWORD)
    signature = str(inspect.Signature(list(parameters.values())))
    line = signature.strip("(*, )") if thing in SHARED_OPTIONS else name + signature
    if parameters:
        yield f"```text\n{wrapped(line, '    ')}\n```"
    yield from (prose(thing), bullets(texts), *links)


def function(name: str, thing: Any) -> Iterator[str]:
    yield from call(name, thing)
    if inspect.signature(thing).return_annotation is not None:
        returns = sections(thing, "returns")
        yield wrapped(f"**Returns:** {returns[0][0].description if returns else MISSING}")


def internal_note(kind: type) -> str:
    """The docstring's paragraph such as "`a` and `b` are internal.", which keeps those out."""
    paragraphs = prose(kind).split("\n\n")
    return "".join(each for each in paragraphs if re.fullmatch(r"(?s)`.* internal\.", each))


def class_with_members(name: str, kind: type) -> Iterator[str]:
    paragraphs, note = prose(kind).split("\n\n"), internal_note(kind)
    members: dict[str, Any] = {}
    if kind.__module__ == estimator.__name__:  # Users construct these, and only receive the others.
        yield from call(name, kind)
    else:
        yield from (each for each in paragraphs if each != note)
        members = dict.fromkeys(getattr(kind, "__dataclass_fields__", ()))
    for base in [kind, *takewhile(lambda each: each not in HEADINGS, kind.__mro__[1:])]:
        if base.__module__.startswith("bayescrowd"):
            members |= {k: v for k, v in vars(base).items() if hasattr(v, "__get__")} | members
    attributes, methods = described(kind, "attributes"), []
    for key, member in members.items():
        if key.startswith("_") or f"`{key}`" in note:
            continue
        if inspect.isfunction(member):
            methods += [f"#### {name}.{key}()", *function(key, member)]
        else:
            attributes.setdefault(key, MISSING if member is None else prose(member))
    yield from ["**Attributes:**", bullets(attributes)] if attributes else []
    yield from methods


def entry(name: str, thing: Any) -> Iterator[str]:
    yield f"### {HEADINGS[thing]}"
    if not inspect.isclass(thing):
        yield from function(name, thing)
    elif not issubclass(thing, Settings):
        yield from class_with_members(name, thing)
    else:
        yield from call(name, thing)
        if thing not in SHARED_OPTIONS:
            yield f"Its name, in `fit` and on the command line, is `{thing.name}`."


def python_page() -> str:
    body, contents = [], {}
    for topic, things in TOPICS.items():
        body.append(f"## {topic}")
        if module := MODULES.get(topic):
            body += [prose(module), bullets(described(module))]
        body += [block for name, thing in things.items() for block in entry(name, thing)]
        contents[topic] = [f"`{name}`" for name in things if things[name] not in SHARED_OPTIONS]
    text = page("Python reference", PYTHON_INTRODUCTION, contents, body)
    headings = {h.removeprefix("class ").rstrip("()"): h for h in re.findall("### (.*)", text)}

    def linked(code: re.Match[str]) -> str:
        return link(code[0], headings[code[1]]) if code[1] in headings else code[0]

    return re.sub(r"(?<!\n- )`([\w.]+)`", linked, text)  # A bullet starts with an argument's name.


# The commands


def usage(parameter: Any) -> str:
    flag = parameter.opts[0] if parameter.param_type_name == "option" else None
    return " ".join(filter(None, [flag, parameter.metavar]))


def flag_table(parameters: Iterable[Any]) -> str:
    rows = ["| argument or flag | meaning |", "|---|---|"]
    for each in parameters:
        # Flags and lists such as item,truth are set as code.
        text = re.sub(r"--[a-z-]+|[\w=]+(,[\w<>=]+)+", r"`\g<0>`", each.help or MISSING)
        if not each.required and each.default is not None and each.default is not False:
            text += f" The default is `{each.default}`."
        name = usage(each).replace("|", r"\|")
        rows.append(f"| `{name}` | {text} |")
    return "\n".join(rows)


def command(name: str, thing: Any) -> Iterator[str]:
    taken = {each.name for each in thing.params}
    groups = {title: names for title, names in SHARED_FLAGS.items() if names <= taken}
    own = [each for each in thing.params if each.name not in set().union(*groups.values())]
    own.sort(key=lambda each: each.param_type_name == "option")
    needed = [usage(each) for each in own if each.required]
    yield f"### bayescrowd {name}"
    yield f"```text\n{' '.join(['bayescrowd', name, *needed])} [FLAGS]\n```"
    yield inspect.cleandoc(thing.help or MISSING)
    yield flag_table(own)
    if groups:
        yield "\n".join(["It also takes:", "", *(f"- {link(title)}" for title in groups)])


def commands_page() -> str:
    commands = typer.main.get_group(app).commands
    left, body, contents = dict(commands), [], {}
    for topic, names in COMMANDS.items():
        body.append(f"## {topic}")
        body += [block for name in names.split() for block in command(name, left.pop(name))]
        contents[topic] = [link(f"`{name}`", f"bayescrowd {name}") for name in names.split()]
    assert not left, f"Give {list(left)} a topic in COMMANDS."
    for title, shared in SHARED_FLAGS.items():
        body += [f"## {title}", flag_table(p for p in commands["fit"].params if p.name in shared)]
    return page("Command reference", COMMANDS_INTRODUCTION, contents, body)


# The warnings

WARNINGS_INTRODUCTION = """\
Every warning gives its own figures and its remedy. Its code is under `codes` in the summary, in the
order of `warnings`, and is the `code` of a `BayescrowdWarning`. [Checking a fit](../checks.md)
explains the main ones.

A **stop** makes the report answer "Not yet", and **care** makes it answer "With care". A **minor**
warning leaves the fit as a whole standing, and a **note** is given only by `check`. The table has
the worst severity of each. `decide` repeats the warnings that affect workers or items, `predict`
those that affect items, and `plan` those that affect it."""


def declared_findings() -> list[Finding]:
    modules = (
        import_module(each.name) for each in pkgutil.walk_packages(bc.__path__, "bayescrowd.")
    )
    found = {each for module in modules for each in vars(module).values() if type(each) is Finding}
    return sorted(found, key=lambda each: (-each.severity, each.code))


def warnings_page() -> str:
    blocks = [
        "# Warnings",
        NOTICE.replace("docstring or help text", "finding"),
        WARNINGS_INTRODUCTION,
    ]
    for topic in Topic:
        rows = ["| code | severity | affects | meaning |", "|---|---|---|---|"]
        for each in (each for each in declared_findings() if each.topic is topic):
            what = f"{each.severity.name} | {each.affects.name}".lower()
            rows.append(f"| `{each.code}` | {what} | {each.meaning} |")
        blocks += [f"## {topic}", "\n".join(rows)]
    return "\n\n".join(blocks) + "\n"


PAGES = {"python.md": python_page, "commands.md": commands_page, "warnings.md": warnings_page}


def gaps(text: str) -> list[str]:
    """Each line of a page that lacks a description, after its heading."""
    parts = [part.splitlines() for part in re.split(r"(?m)^#+ ", text)]
    return [f"{lines[0]}: {line}" for lines in parts for line in lines if MISSING in line]


def main() -> None:
    texts = {name: write() for name, write in PAGES.items()}
    if missing := gaps("".join(texts.values())):
        sys.exit("\n".join(missing))
    for name, text in texts.items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
