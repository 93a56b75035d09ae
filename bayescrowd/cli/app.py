"""The commands, and how a failure ends. Nothing here imports JAX or pandas, so --help is quick."""

import logging
import re
import sys
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from bayescrowd._version import __version__
from bayescrowd.cli import compilation_cache
from bayescrowd.cli.help import GroupedHelp
from bayescrowd.errors import BayescrowdError, BayescrowdWarning, InputError
from bayescrowd.findings import in_command
from bayescrowd.text import for_terminal, quoted

BAD_INPUT, FAILED = 2, 1
_ARGUMENT = re.compile(r"^[a-z]+(_[a-z]+)+(?= must )")  # as Python's errors name a flag
_IN_RESULTS = "left-out", "nothing-certified"  # warnings that the commands print in their own way
# Each is the function of that name in the module of that name.
COMMANDS = (
    "demo fit compare simulate convert inspect check decide plan assign audit release predict "
    "report"
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name in COMMANDS.split():
    command = getattr(import_module(f"bayescrowd.cli.{name}"), name)
    kind = GroupedHelp if name in ("fit", "compare") else None
    # Left to itself, the list of commands would cut each description short.
    app.command(cls=kind, short_help=(command.__doc__ or "").split("\n\n")[0])(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"bayescrowd {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """True classes and worker quality from noisy labels, with uncertainty that can be trusted."""


def run(arguments: list[str] | None = None, cache: Path | None = None) -> int:
    """Run one command in this process, and give its exit status.

    `cache` is a compilation cache of our own, which is emptied if it proves damaged.
    """
    log, printer, spelling = logging.getLogger("bayescrowd"), _Printer(), in_command.set(True)
    log.addHandler(printer)
    for each in (log, log.getChild("counts")):
        each.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", BayescrowdWarning)
            warnings.filterwarnings("always", compilation_cache.FAULT)
            warnings.showwarning = partial(_show_once, set(), cache)
            app(arguments, prog_name="bayescrowd")
    except SystemExit as end:
        return int(end.code or 0)
    except BayescrowdError as error:
        _say("Error", _ARGUMENT.sub(lambda name: "--" + name[0].replace("_", "-"), str(error)))
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    except MemoryError:
        _say("Error", "Out of memory. Use --method em or --model one-coin, or fit fewer labels.")
        return FAILED
    except OSError as error:  # One that no nearer code has explained, such as a full stdout.
        if error.filename is None:
            _say("Error", f"{error.strerror or error}. Check the disk, and where the output goes.")
            return FAILED
        name = quoted(error.filename, 200)
        _say("Error", f"Cannot use {name}: {error.strerror}. Check its name and permissions.")
        return BAD_INPUT
    finally:
        log.removeHandler(printer)
        in_command.reset(spelling)
    return 0


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(for_terminal(record.getMessage()), file=sys.stderr)


def _say(kind: str, message: object) -> None:
    print(f"{kind}:", "\n".join(map(for_terminal, str(message).split("\n"))), file=sys.stderr)


def _show_once(
    shown: set[str], cache: Path | None, message: Warning | str, *_: object, **__: object
) -> None:
    """Python forgets what it has shown whenever a library touches the filters."""
    if cache and re.match(compilation_cache.FAULT, str(message)):
        compilation_cache.empty(cache)
    elif str(message) not in shown and getattr(message, "code", None) not in _IN_RESULTS:
        shown.add(str(message))
        _say("Warning", message)
