import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run


@pytest.fixture
def folder(gibbs_fit, tmp_path):
    gibbs_fit.save(tmp_path / "fit" / "fit.nc")
    return tmp_path / "fit"


def read(path):
    return pd.read_csv(path, dtype={"item": str, "worker": str, "label": str})


def test_decide_writes_verdicts_the_queue_and_training_labels(folder, gibbs_fit, capsys):
    assert run(["decide", str(folder), "--min-accuracy", "0.7", "--max-error", "0.01"]) == 0
    expected = bc.decide(gibbs_fit, 0.7, max_error=0.01)
    verdicts, queue = read(folder / "verdicts.csv"), read(folder / "relabel.csv")
    assert list(verdicts)[:3] == ["worker", "p_below", "verdict"] and queue.columns[0] == "item"
    assert list(verdicts["verdict"]) == list(expected.workers()["verdict"])
    assert list(queue["item"]) == list(expected.relabel()["item"])
    assert list(read(folder / "training.csv")["abstain"]) == list(expected.training()["abstain"])
    assert len(read(folder / "answers.csv")) == gibbs_fit.labels.n_labels
    assert f"block {(verdicts['verdict'] == 'block').sum()}," in capsys.readouterr().out


def test_plan_writes_rows_from_one_label_up(folder, capsys):
    assert run(["plan", str(folder / "fit.nc"), "--target", ".85", "--max-per-item", "3"]) == 0
    table = read(folder / "plan.csv")
    assert list(table)[:4] == ["labels_per_item", "accuracy", "low", "high"]
    assert list(table["labels_per_item"]) == [1, 2, 3]
    assert "The labels in hand are" in capsys.readouterr().out


def test_predict_writes_items_and_spares_a_fit(folder, crowd, tmp_path, capsys):
    new = tmp_path / "new.csv"
    crowd.labels.to_frame().head(50).to_csv(new, index=False)
    assert run(["predict", str(folder), str(new), "--out", str(tmp_path / "out")]) == 0
    items = read(tmp_path / "out" / "items.csv")
    assert list(items) == ["item", "label", "confidence", "n_labels", "p_0", "p_1", "p_2"]
    assert (items["label"] == items["item"].map(crowd.truth)).mean() >= 0.8
    assert run(["predict", str(folder), str(new), "--out", str(folder)]) == 2
    assert "holds a fit" in capsys.readouterr().err
    assert [file.name for file in folder.iterdir()] == ["fit.nc"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["decide", "--min-accuracy", "70"], "between 0 and 1"),
        (["plan", "--target", "2"], "target"),
    ],
)
def test_a_bad_flag_exits_2_and_writes_nothing(folder, arguments, cause, capsys):
    assert run([*arguments, str(folder)]) == 2
    assert cause in capsys.readouterr().err
    assert [file.name for file in folder.iterdir()] == ["fit.nc"]
