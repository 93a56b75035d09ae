import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import typer

import bayescrowd as bc
from bayescrowd.cli import outputs
from bayescrowd.cli.app import app, run


def command(*words):
    return run([str(word) for word in words])


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowd")
    assert command("simulate", "--out", folder) == 0
    return folder


def test_simulate_writes_the_crowd_and_its_truth(data, crowd):
    assert pd.read_csv(data / "labels.csv", dtype=str).equals(crowd.labels.to_frame())
    assert pd.read_csv(data / "truth.csv", dtype=str).equals(crowd.truth.reset_index())
    parameters = json.loads((data / "parameters.json").read_text())
    np.testing.assert_array_equal(parameters["confusion"], crowd.parameters["confusion"])


def test_simulate_never_overwrites_real_labels(tmp_path):
    (tmp_path / "labels.csv").write_text("precious")
    assert command("simulate", "--out", tmp_path) == 2
    assert contents(tmp_path) == {"labels.csv": b"precious"}


@pytest.mark.parametrize(
    ("method", "keys"),
    [
        ("em", {"iterations", "log_posterior"}),
        ("gibbs", {"max_rhat", "min_ess_bulk", "divergences"}),
    ],
)
def test_fit_writes_what_python_gives(data, tmp_path, capsys, request, method, keys):
    flags = ["--model", "dawid-skene"] + ["--method", "em"] * (method == "em")
    assert command("fit", data / "labels.csv", "--out", tmp_path, "--prob", 0.8, *flags) == 0
    printed, fit = capsys.readouterr(), request.getfixturevalue(f"{method}_fit")
    assert f"dawid-skene by {method}" in printed.out
    assert "Read 1,500 labels" in printed.err
    assert set(contents(tmp_path)) == {*outputs.fit_files(), ".bayescrowd-manifest.json"}
    tables = {"items": fit.items()} | {
        name: getattr(fit, name)(0.8) for name in ("workers", "confusion", "classes")
    }
    for name, table in tables.items():
        written = pd.read_csv(tmp_path / f"{name}.csv", dtype=table.dtypes.to_dict())
        pd.testing.assert_frame_equal(written, table, rtol=1e-6, atol=0)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary.keys() >= keys | {"model", "method", "seconds", "versions"}
    assert (summary["converged"], summary["warnings"]) == (True, [])


def test_intervals_of_another_mass_than_the_fits_are_pointed_out(data, tmp_path, capsys):
    assert run(["fit", str(data / "labels.csv"), "--prob=0.95", "--out", str(tmp_path)]) == 0
    for prob, is_noted in ("0.9", True), ("0.95", False):
        assert run(["decide", str(tmp_path), "--min-accuracy=0.7", "--prob", prob]) == 0
        assert ("Give --prob 0.95" in capsys.readouterr().err) == is_noted


def test_flags_reach_the_model_and_the_method(data, tmp_path):
    flags = "--prior-class 2 --prior-diagonal 3 --prior-off-diagonal 1 --seed 4 --method em"
    flags += " --restarts 2 --max-iter 50 --tol 1e-4 --plots"
    assert command("fit", data / "labels.csv", "--out", tmp_path, *flags.split()) == 0
    fit = bc.load(tmp_path)
    assert fit.model == bc.DawidSkene(prior_class=2, prior_diagonal=3, prior_off_diagonal=1)
    assert (fit.method, fit.seed) == (bc.EM(restarts=2, max_iter=50, tol=1e-4), 4)
    assert (tmp_path / "em_trace.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "model"),
    [([], "auto"), (["--prior-class", "2"], "dawid-skene"), (["--uniform-classes"], "dawid-skene")],
)
def test_the_default_is_auto_unless_a_prior_is_given(data, tmp_path, capsys, flags, model):
    assert command("fit", data / "labels.csv", "--out", tmp_path, "--method", "em", *flags) == 0
    summary, printed = json.loads((tmp_path / "summary.json").read_text()), capsys.readouterr().out
    assert summary["model"] == model
    assert f"About {summary['expected_errors']:.0f} of 300 items are probably wrong" in printed
    assert ("Gold can narrow that: the true class of 100 more" in printed) == (model == "auto")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model skene", "Choose from"),
        ("--method em --chains 2", "--method nuts or gibbs"),
        ("--restarts 2", "--method em"),
        ("--prob 90", "--prob"),
        ("--draws 0", "draws"),
        ("--prior-diagonal -1", "above 0"),
        ("--label colour", "colour"),
        ("--gold nowhere.csv", "nowhere.csv"),
        ("--colour", "--colour"),
    ],
)
def test_a_bad_flag_exits_2_and_writes_nothing(data, tmp_path, capsys, flags, message):
    assert command("fit", data / "labels.csv", "--out", tmp_path / "out", *flags.split()) == 2
    assert message in capsys.readouterr().err
    assert contents(tmp_path) == {}


def test_the_output_may_be_neither_a_file_nor_over_the_input(data, tmp_path, capsys):
    labels = tmp_path / "items.csv"
    labels.write_bytes((data / "labels.csv").read_bytes())
    for out, message in ((labels, "is a file"), (tmp_path, "overwrite the input")):
        assert command("fit", labels, "--out", out) == 2
        assert message in capsys.readouterr().err


def test_an_interrupted_run_leaves_the_earlier_output(data, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    assert command("fit", data / "labels.csv", "--out", tmp_path, "--method", "em") == 0
    before = contents(tmp_path)
    monkeypatch.setattr(bc.Fit, "save", interrupt)
    assert command("fit", data / "labels.csv", "--out", tmp_path) == 130
    assert contents(tmp_path) == before


def test_users_text_is_printed_as_text(crowd, tmp_path, capsys):
    table = crowd.labels.to_frame().replace({"label": {"0": "\x1b[2J[/b]", "1": "=1+1"}})
    table.to_csv(tmp_path / "labels.csv", index=False)
    assert command("fit", tmp_path / "labels.csv", "--out", tmp_path / "out", "--method", "em") == 0
    printed = capsys.readouterr()
    assert "\x1b" not in printed.out + printed.err
    assert "[2J[/b]" in printed.out
    assert "'=1+1" in (tmp_path / "out" / "classes.csv").read_text()


def test_compare(data, tmp_path, capsys):
    assert (
        command("compare", data / "labels.csv", "--out", tmp_path, "--truth", data / "truth.csv")
        == 0
    )
    accuracy = json.loads((tmp_path / "compare.json").read_text())["accuracy"]
    assert accuracy["mcmc"] > accuracy["vote"] > 0.8
    assert len(pd.read_csv(tmp_path / "workers.csv")["map_accuracy"].dropna()) == 20
    assert (tmp_path / "compare.png").read_bytes().startswith(b"\x89PNG")
    assert "For item labels MAP is" in capsys.readouterr().out


def test_compare_prints_a_warning_of_both_fits_once(tmp_path, capsys):
    two_tests = bc.simulate(items=60, workers=2, classes=2, per_item=2).labels.to_frame()
    two_tests.to_csv(tmp_path / "labels.csv", index=False)
    assert command("compare", tmp_path / "labels.csv", "--out", tmp_path / "out") == 0
    shown = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Warning")]
    assert len(shown) == len(set(shown)) > 0


def test_compare_does_not_overwrite_a_fits_workers(data, tmp_path, capsys):
    assert command("fit", data / "labels.csv", "--out", tmp_path, "--method", "em") == 0
    before = contents(tmp_path)
    assert command("compare", data / "labels.csv", "--out", tmp_path) == 2
    assert "holds a fit" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_demo(tmp_path, capsys):
    assert command("demo", "--out", tmp_path) == 0
    assert "of 12 intervals hold the truth" in capsys.readouterr().out
    assert bc.load(tmp_path).converged
    assert {"workers.png", "confusion.png", "trace.png", "ranks.png"} <= set(contents(tmp_path))


@pytest.mark.parametrize("words", [["--help"], ["fit", "--help"]])
def test_help_does_not_import_jax(words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bayescrowd", *words],
        capture_output=True,
        text=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Usage" in done.stdout
    assert "typer" in imported
    assert not imported & {"jax", "pandas"}


@pytest.mark.parametrize("name", ["fit", "compare"])
def test_help_lists_the_usual_flags_first_and_every_flag_once(name, capsys):
    assert run([name, "--help"]) == 0
    parts = re.split(r"(?m)^(\w[\w ]+):$", capsys.readouterr().out)
    flags = (re.findall(r"(?m)^  (--[\w-]+)", part) for part in parts[2::2])
    listed = dict(zip(parts[1::2], flags, strict=True))
    assert list(listed)[:2] == ["Arguments", "Usual flags"]
    assert listed["Usual flags"] == ["--out", "--item", "--worker", "--label", "--gold", "--model"]
    taken = {each.opts[0] for each in typer.main.get_group(app).commands[name].params}
    shown = [flag for group in listed.values() for flag in group]
    assert sorted(shown) == sorted({"--help"} | {flag for flag in taken if flag[:2] == "--"})


def test_a_table_of_the_users_own_is_not_lost(crowd, tmp_path, capsys):
    crowd.labels.to_frame().to_csv(tmp_path / "labels.csv", index=False)
    (tmp_path / "workers.csv").write_text("worker,pay\nann,12\n")
    for _ in range(2):
        assert run(["fit", str(tmp_path / "labels.csv"), "--method=em", f"--out={tmp_path}"]) == 0
    assert [file.read_text() for file in tmp_path.glob("*.bak*")] == ["worker,pay\nann,12\n"]
    assert capsys.readouterr().err.count("kept as workers.csv.bak") == 1


def test_an_error_names_the_flag(tmp_path, capsys):
    assert run(["simulate", "--per-item=0", f"--out={tmp_path}"]) == 2
    assert "--per-item must be" in capsys.readouterr().err
