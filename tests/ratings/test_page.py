"""The page on ratings runs as written."""

import pandas as pd
import pytest

from tests.docs.pages import enter_example, follow


@pytest.mark.slow
@pytest.mark.xdist_group("ratings")  # Its example has the shape of the other tests' panel.
@pytest.mark.filterwarnings("ignore:.*commonest class")
def test_the_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    enter_example("ratings-and-questions")
    names = follow("docs/ratings-and-questions.md")
    kinds = pd.read_csv("rated/verdicts.csv", index_col="worker")["kind"]
    assert kinds[["r5", "r6", "r7", "r8"]].tolist() == ["strict", "lenient", "noisy", "guesser"]
    assert len(pd.read_csv("tagged/tags.csv")) == 240
    assert names["overall"].nsmallest(1, "accuracy")["worker"].item() == "r8"
