"""The comparison of shown output can fail, and the pages quote the product's warnings rightly."""

import ast
import re
from pathlib import Path

import pytest

from tests.docs.pages import BLOCK, ROOT, follow, shows, text_of


def test_output_that_has_changed_is_noticed():
    shown = "w10 keep 0.51\n... 2 cost 1,000"
    assert shows(shown, "first w10 keep  0.55, then 2 cost 1,000")
    for old, new in [
        ("w10", "w11"),
        ("keep", "block"),
        ("0.51", "0.61"),
        ("0.51", "-0.51"),
        ("2", "3"),
        ("2", "2.1"),
        ("1,000", "1,001"),
    ]:
        assert not shows(shown, shown.replace(old, new))
    assert not shows(shown, "2 cost 1,000 w10 keep 0.51")


def test_other_counts_of_verdicts_are_noticed():
    line = "At accuracy 0.7: {}, and 3 need more evidence.".format
    assert shows(line("keep 4, block 2"), line("keep 4, block 2"))
    assert not shows(line("keep 4, block 2"), line("keep 8, block 0"))


def test_seconds_are_ignored_but_not_the_count_beside_them():
    assert shows("4 sweeps in 2.1 s.", "4 sweeps in 35 s.")
    assert not shows("4 sweeps in 2.1 s.", "5 sweeps in 2.1 s.")


def test_an_earlier_commands_output_does_not_count():
    page, step = Path("page.md").resolve(), "```python\nprint('{}')\n```\n```text\n{}\n```\n".format
    page.write_text(step("one", "one") + step("two", "two"))
    follow(page)
    page.write_text(step("one", "one") + step("two", "one"))
    with pytest.raises(AssertionError, match="The page shows"):
        follow(page)


def test_the_warnings_are_quoted_rightly():
    trees = (ast.parse(file.read_text("utf-8")) for file in (ROOT / "bayescrowd").rglob("*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    messages = "\n".join(node.value for node in nodes if isinstance(node.value, str))
    pages = (text_of(f"docs/{page}.md") for page in ("checks", "labelling-project", "rater-study"))
    quoted = re.findall(r'"([^"]+)"', BLOCK.sub("", "".join(pages)))
    assert quoted
    assert [words for words in quoted if words.replace("\n", " ") not in messages] == []
