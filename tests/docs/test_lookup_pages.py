"""The examples on the pages for look-up."""

import re
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import bayescrowd as bc
from tests.docs.pages import blocks, follow, run_line, summary, text_of

pytestmark = pytest.mark.xdist_group("lookup pages")


def test_the_input_page_shows_what_inspect_prints(monkeypatch, capsys):
    monkeypatch.setattr(bc.datasets, "load", Mock())  # The next test reads the real one.
    with pytest.warns(bc.BayescrowdWarning, match="empty label"):
        names = follow("docs/input.md")
    printed, shown = capsys.readouterr().out, blocks("docs/input.md", "text")[0]
    assert all(part in printed for part in shown.split("...\n"))  # to the last digit
    assert names["labels"].n_labels == 7


def test_the_input_page_loads_a_public_crowd(shared, monkeypatch, capsys):
    monkeypatch.setenv("BAYESCROWD_DATA", str(shared / "data"))
    exec(blocks("docs/input.md", "python")[-1], {"bc": bc})
    assert "crowd workers" in capsys.readouterr().out


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """The folder and the names that the examples of checks.md leave."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("checks"))
        return Path.cwd(), follow("docs/checks.md")


@pytest.mark.slow
def test_the_checks_page_checks_compares_and_recalibrates(checked):
    folder, names = checked
    assert summary(folder / "plain", "check") == names["result"].summary()
    assert not names["result"].misfit
    assert set(pd.read_csv(folder / "plain/models.csv")["name"]) == {"plain", "one-coin"}
    wrong = 1 - names["calibration"].items()["confidence"]
    assert names["calibration"].expected_errors == pytest.approx(wrong.sum(), rel=1e-3)


@pytest.mark.slow
def test_the_outputs_page_names_every_file_and_column(checked, monkeypatch):
    folder, names = checked
    monkeypatch.chdir(folder)
    truth = names["crowd"].truth
    truth[:30].to_csv("gold.csv")
    pd.Series(truth.index.astype(int) % 2, truth.index, name="group").to_csv("groups.csv")
    (0.2 + 0.6 * truth.astype(int)).rename("p_1").to_csv("classifier.csv")
    Path("kinds.csv").write_text("worker,kind\n0,model\n1,model\n2,person\n3,person\n")
    known = "--groups groups.csv --worker-kinds kinds.csv --probabilities classifier.csv"
    for line in (
        "fit crowd/labels.csv --gold gold.csv --out gold",
        f"fit crowd/labels.csv --method em {known} --history gold --out known",
        "decide known --min-accuracy 0.6 --min-sensitivity 0.5 --min-specificity 0.5",
        "plan gold --max-per-item 5",
        "assign gold -n 10",
        "audit gold -n 60 --max-error 0.2",
        "compare crowd/labels.csv --truth crowd/truth.csv --out compared",
    ):
        run_line(f"bayescrowd {line}")
    page = text_of("docs/outputs.md")
    named = {name for code in re.findall(r"`([^`]+)`", page) for name in code.split(",")}
    written = {file.name for file in Path().glob("*/*")}
    for table in Path().glob("*/*.csv"):
        columns = pd.read_csv(table).columns
        written |= {re.sub(r"_(low|high)$", "", name) for name in columns if name[-1].isalpha()}
    for file in Path().glob("*/summary.json"):
        written |= summary(file.parent).keys()
    assert {"by_queue", "kind_contrasts.csv", "pareto_k", "max_rhat"} <= written
    assert written - named == set()


def test_the_scale_page_writes_parquet_and_leaves_no_checkpoint(crowd):
    crowd.labels.to_frame().to_csv("labels.csv", index=False)
    fit = follow("docs/scale.md")["fit"]
    assert len(pd.read_parquet("quick/items.parquet")) == crowd.labels.n_items
    pd.testing.assert_frame_equal(bc.load("results").workers(), fit.workers())
    assert not Path("results.bayescrowd-checkpoint").exists()


def test_the_crowd_kit_page_finds_the_classes(crowd):
    labels = follow("docs/crowd-kit.md")["labels"]
    assert (labels[crowd.truth.index] == crowd.truth).mean() > 0.85
