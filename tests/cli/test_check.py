import json

import pandas as pd
import pytest

from bayescrowd.cli.app import run
from bayescrowd.writing import write_csv
from tests.checks.crowds import quiet_fit, with_hard_items


def saved(fit, folder):
    fit.save(folder / "fit.nc")
    return str(folder)


def test_fit_with_gold_and_check_give_the_same_honest_errors(tmp_path, capsys):
    crowd, out = with_hard_items(), tmp_path / "out"
    labels, gold = str(tmp_path / "labels.csv"), str(tmp_path / "gold.csv")
    write_csv(crowd.labels.to_frame(), labels)
    write_csv(crowd.truth[:100].reset_index(), gold)
    options = ["--model", "dawid-skene", "--method", "em", "--restarts", "2", "--out", str(out)]
    assert run(["fit", labels, "--gold", gold, *options]) == 0
    implied = (1 - pd.read_csv(out / "items_calibrated.csv")["confidence"]).sum()
    assert f"expect about {implied:.0f} of the other 200 items" in capsys.readouterr().out

    assert run(["check", str(out)]) == 0
    summary, printed = json.loads((out / "check.json").read_text()), capsys.readouterr().out
    assert summary["misfit"] is True
    assert all(reason in printed for reason in summary["reasons"])
    assert "needs draws" in printed
    assert summary["calibration"]["expected_errors"] == pytest.approx(implied, abs=0.01)
    for name in ("check.png", "calibration.png"):
        assert (out / name).read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_several_folders_are_compared(tmp_path, em_fit, gibbs_fit, capsys):
    folders = saved(em_fit, tmp_path / "em"), saved(gibbs_fit, tmp_path / "gibbs")
    assert run(["check", *folders]) == 0
    assert pd.read_csv(tmp_path / "em/models.csv")["method"].tolist() == ["gibbs", "em"]
    assert len(pd.read_csv(tmp_path / "gibbs/check_loo.csv")) == 300
    assert json.loads((tmp_path / "gibbs/check.json").read_text())["misfit"] is False
    assert "elpd_diff" in capsys.readouterr().out


def test_bad_input_exits_2_and_writes_nothing(tmp_path, em_fit, capsys):
    one = saved(em_fit, tmp_path / "one")
    other = saved(quiet_fit(with_hard_items().labels), tmp_path / "other")
    for arguments, message in [
        ([str(tmp_path)], "no saved fit"),
        ([one, other], "different labels"),
        ([one, "--prob", "2"], "--prob must be"),
    ]:
        assert run(["check", *arguments]) == 2
        assert message in capsys.readouterr().err
    assert not list(tmp_path.rglob("check*"))
