import re
import shlex
from pathlib import Path

from bayescrowd.cli.app import run

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"))


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line for line in lines if line.startswith("bayescrowd ")]


def run_line(line):
    """As a shell would, in this process. Output that the line redirects is printed."""
    words = shlex.split(line.split(">")[0], comments=True)[1:]
    expanded = (Path().glob(word) if "*" in word else [word] for word in words)
    assert run([str(each) for some in expanded for each in some]) == 0
