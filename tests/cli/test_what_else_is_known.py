import json

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from tests.auxiliary.studies import grouped, probabilities

pytestmark = pytest.mark.xdist_group("grouped")


@pytest.mark.slow
def test_everything_at_once_from_fit_to_report(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table, truth = grouped([0.2, 0.7], 150, accuracies=(0.9, 0.85, 0.85, 0.8))
    site = pd.Series(np.repeat(["=north", "<b>south</b>"], 150), name="group")
    table[table["item"] < 280].drop(columns="site").to_csv("labels.csv", index=False)
    site.to_csv("sites.csv", index_label="item")
    pd.Series(truth, name="truth")[::3].to_csv("gold.csv", index_label="item")
    logits = np.c_[np.zeros(300), 4 * truth - 2 + np.random.default_rng(0).normal(0, 2, 300)]
    probabilities(logits).to_csv("bert.csv", index=False)
    (tmp_path / "kinds.csv").write_text("worker,kind\n0,llm\n1,llm\n2,human\n3,human\n")
    known = "--groups sites.csv --probabilities bert.csv"
    more = "--gold gold.csv --random-gold --worker-kinds kinds.csv --method em"

    assert run(f"fit labels.csv {known} {more} --out fit".split()) == 0
    fit, printed = bc.load("fit"), capsys.readouterr().out
    assert "gap to the truth was measured on" in printed and "p_as_good" in printed
    for name in ("groups", "contrasts", "kinds", "kind_contrasts", "classifiers", "workers"):
        written, own = pd.read_csv(f"fit/{name}.csv"), getattr(fit, name)().select_dtypes("number")
        np.testing.assert_allclose(written[own.columns], own, atol=1e-5)
    assert set(pd.read_csv("fit/groups.csv")["group"]) == {"'=north", "<b>south</b>"}
    (gap,) = fit.contrasts().query("`class` == '1'").itertuples()  # EM has intervals here.
    true = truth[150:].mean() - truth[:150].mean()
    assert gap.group == "<b>south</b>" and true - 0.2 < gap.low < true < gap.high < true + 0.2
    assert json.loads((tmp_path / "fit/summary.json").read_text())["random_gold"] is True

    for line in ("decide fit --min-accuracy 0.7", "report fit"):
        assert run(line.split()) == 0
    assert (pd.read_csv("fit/relabel.csv")["n_labels"] == 0).any()
    page = (tmp_path / "fit/report.html").read_text()
    assert '<section id="groups">' in page and "&lt;b&gt;south" in page and "<b>south" not in page
    assert run(f"predict fit labels.csv {known} --out new".split()) == 0
    assert len(pd.read_csv("new/items.csv")) == 300


def test_an_input_is_never_overwritten(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "groups.csv").write_text("item,group\n")
    assert run(["fit", "labels.csv", "--groups", "groups.csv", "--out", "."]) != 0
    assert "would overwrite the input groups.csv" in capsys.readouterr().err
