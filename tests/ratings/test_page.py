"""The commands and the code of the page on ratings, as they are written."""

import pytest

from tests.docs.pages import blocks, commands, run_line
from tests.ratings.panel import form, panel

PAGE = "docs/ratings-and-questions.md"


@pytest.mark.xdist_group("ratings")
@pytest.mark.filterwarnings("ignore:.*commonest class")
def test_the_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    panel()[0].to_csv("ratings.csv", index=False)
    form()[0].to_csv("form.csv", index=False)
    for line in commands(PAGE):
        run_line(line)
    assert (tmp_path / "tagged/tags.csv").exists()
    exec(*blocks(PAGE, "python"), names := {})
    assert names["overall"].nsmallest(1, "accuracy")["worker"].item() == "spammer"
