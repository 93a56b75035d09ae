"""Follow a guide from top to bottom, as its reader would."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.docs.pages import ROOT, run_line

BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```")
NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")


def enter_example(guide, folder, monkeypatch):
    """Write a guide's example files into a new folder, and go there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["examples.py", guide, str(folder)])
        runpy.run_path(str(ROOT / "docs/examples.py"), run_name="__main__")
    monkeypatch.chdir(folder)


def follow(page, capsys, change=lambda line: line):
    """Act on each block in turn, and return the names that the Python defined.

    Commands and Python are run, the commands after `change`. A `csv` block is the start of the
    file last named before it, or else is saved as that file. A `text` block must have been printed,
    apart from its numbers, which move with the libraries' versions. In it, `...` marks a cut.
    """
    text, names, printed = (ROOT / page).read_text("utf-8"), {}, ""
    for block in BLOCK.finditer(text):
        language, content = block.groups()
        if language == "sh":
            for line in re.findall(r"(?m)^bayescrowd .*", content):
                run_line(change(line))
        elif language == "python":
            exec(content, names)
        elif language == "csv":
            file = Path(re.findall(r"`([\w-]+\.csv)`", text[: block.start()])[-1])
            if file.exists():
                assert file.read_text().startswith(content), file
            else:
                file.write_text(content)
        elif language == "text":
            printed += _wording(" ".join(capsys.readouterr())) + " "
            for part in re.split(r"\.\.\.|\n", content):
                assert _wording(part) in printed, part
    return names


def _wording(text):
    return " ".join(NUMBER.sub("#", text).split())
