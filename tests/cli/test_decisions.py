import json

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


def test_assign_reads_its_limits_and_skips_whom_decide_blocked(folder, gibbs_fit, tmp_path, capsys):
    def assigned(*flags):
        assert run(["assign", str(folder), "-n", "40", *flags]) == 0
        return read(folder / "assignments.csv")

    first = assigned()
    pd.testing.assert_frame_equal(first, bc.assign(gibbs_fit, 40), check_dtype=False, atol=1e-5)
    busiest = first["worker"].mode()[0]
    (folder / "verdicts.csv").write_text(f"worker,verdict\n{busiest},block\n")
    assert busiest not in set(assigned()["worker"])
    assert "Skipped 1 blocked worker" in capsys.readouterr().out
    (folder / "verdicts.csv").unlink()
    (tmp_path / "free.csv").write_text(f"Worker;Capacity\r\n{busiest};3\r\n=new;6\r\n")
    load = assigned("--capacity", str(tmp_path / "free.csv"))["worker"].value_counts()
    assert load.to_dict() == {busiest: 3, "'=new": 6}
    assert "No further label is both available and worth buying" in capsys.readouterr().out


def test_an_audit_is_filled_in_and_released_and_never_lost(folder, crowd, capsys):
    audit, bound = folder / "audit.csv", ["--max-error", "0.1"]
    assert run(["audit", str(folder), "-n", "80", *bound]) == 0
    assert "80 audits should release about" in capsys.readouterr().out
    assert run(["release", str(folder), str(audit)]) == 2
    assert "It is incomplete" in capsys.readouterr().err
    done = read(audit).assign(truth=lambda rows: rows["item"].map(crowd.truth))
    done.to_csv(audit, index=False)
    assert run(["release", str(folder), str(audit), *bound]) == 0
    size = read(folder / "release.csv")["released"].sum()
    assert size > 80 and f"Release {size} of" in capsys.readouterr().out
    assert json.loads((folder / "release.json").read_text())["n_released"] == size
    assert run(["audit", str(folder), "-n", "90", *bound]) == 0
    assert read(folder / "audit.csv.bak")["truth"].notna().all()


def test_a_new_fit_keeps_the_one_that_an_audit_was_drawn_from(crowd, tmp_path):
    rows, out, done = crowd.labels.to_frame(), tmp_path / "out", tmp_path / "done.csv"
    refit = ["fit", str(tmp_path / "labels.csv"), "--method", "em", "--out", str(out)]
    rows.to_csv(refit[1], index=False)
    assert run(refit) == run(["audit", str(out), "-n", "80"]) == 0
    audit = read(out / "audit.csv")
    audit.assign(truth=audit["item"].map(crowd.truth)).to_csv(done, index=False)
    rows[1:].to_csv(refit[1], index=False)
    assert run(refit) == 0 and run(["release", str(out), str(done)]) == 2
    assert run(["release", str(out / "earlier-fit-1"), str(done)]) == 0
