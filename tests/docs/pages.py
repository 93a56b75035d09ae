"""Follow a page of the manual from top to bottom, as its reader would."""

import doctest
import io
import json
import os
import re
import runpy
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from bayescrowd.cli.app import run

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```")
NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?")
SECONDS = re.compile(rf"{NUMBER.pattern} ?(?:s|seconds?)\b")
# Times, numbers, words and signs, whatever the spacing. An id such as w10 is a word.
TOKEN = re.compile(rf"{SECONDS.pattern}|{NUMBER.pattern}|\w+|\S")


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    return [content for found, content in BLOCK.findall(text_of(page)) if found == language]


def commands(page):
    return _command_lines("".join(blocks(page, "sh")))


def summary(folder, name="summary"):
    return json.loads(Path(folder, f"{name}.json").read_text("utf-8"))


def enter_example(guide):
    """Write a guide's example files into a folder of its name, and go there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["examples.py", guide, guide])
        runpy.run_path(str(ROOT / "docs/examples.py"), run_name="__main__")
    os.chdir(guide)


def run_line(line):
    """As a shell would, in this process. Output that the line redirects is printed."""
    assert run(shlex.split(line.split(">")[0], comments=True)[1:]) == 0, line


def follow(page, **names):
    """Act on each block in turn, and return the names that the Python defined, after `names`.

    A `csv` block is the start of the file last named before it, or else is saved as that file. A
    `text` block shows what was printed since the one before it or, if nothing was, more of the same
    output.
    """
    text, unseen, printed = text_of(page), "", ""
    for block in BLOCK.finditer(text):
        language, content = block.groups()
        if language == "sh":
            unseen += "".join(_output(run_line, line) for line in _command_lines(content))
        elif language == "python":
            unseen += _output(exec, content, names)
        elif language == "pycon":
            for example in doctest.DocTestParser().get_examples(content):
                code = compile(example.source, page, "single")
                _assert_shows(example.want, _output(exec, code, names))
        elif language == "text":
            printed, unseen = unseen or printed, ""
            _assert_shows(content, printed)
        elif language == "csv":
            file = Path(re.findall(r"`([\w/-]+\.csv)`", text[: block.start()])[-1])
            if file.exists():
                start = "".join(file.read_text().splitlines(True)[: content.count("\n")])
                _assert_shows(content.replace(",", " "), start.replace(",", " "))
            else:
                file.write_text(content)
    return names


def shows(shown, printed):
    """Whether each part of `shown`, between its `...`, is printed, and in that order."""
    rest = TOKEN.findall(printed)
    for part in map(TOKEN.findall, shown.split("...")):
        starts = range(len(rest) - len(part) + 1)
        found = next((at for at in starts if all(map(_alike, part, rest[at:]))), None)
        if found is None:
            return False
        rest = rest[found + len(part) :]
    return True


def _command_lines(script):
    return re.findall(r"(?m)^bayescrowd .*", script)


def _output(function, *arguments):
    both = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    try:
        with redirect_stdout(both), redirect_stderr(both):
            function(*arguments)
    finally:
        printed = both.buffer.getvalue().decode()
        print(printed, end="")  # for pytest's report of a failure
    return printed


def _assert_shows(shown, printed):
    assert shows(shown, printed), f"The page shows:\n{shown}\nbut this was printed:\n{printed}"


def _alike(shown, printed):
    """Only decimals get a tolerance, since other machines and versions of JAX draw differently."""
    if SECONDS.fullmatch(shown) and SECONDS.fullmatch(printed):
        return True
    if not ("." in shown and NUMBER.fullmatch(shown) and NUMBER.fullmatch(printed)):
        return shown == printed
    one, other = (float(each.replace(",", "")) for each in (shown, printed))
    return other == pytest.approx(one, abs=0.06 if abs(one) < 1.1 else 0.3 * abs(one))
