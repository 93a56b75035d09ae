"""`python notebooks/run.py` runs the notebooks as they are. These tests cover the rest."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FOLDER = Path(__file__).resolve().parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def code_cells(path):
    cells = json.loads(path.read_text("utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def run_cells(number, *ids):
    (path,) = FOLDER.glob(f"{number}_*.ipynb")
    code, names = {cell["id"]: "".join(cell["source"]) for cell in code_cells(path)}, {}
    for each in ids:
        exec(code[each], names)
    return names


@pytest.fixture
def runner():
    for package in "nbclient", "ipykernel":
        pytest.importorskip(package, reason="needs the notebooks extra")
    from notebooks import run

    return run


def write_notebook(runner, path, *sources):
    cells = [runner.nbformat.v4.new_code_cell(source) for source in sources]
    runner.nbformat.write(runner.nbformat.v4.new_notebook(cells=cells), path)
    return str(path)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_stored_with_plots_and_without_noise(path):
    outputs = [output for cell in code_cells(path) for output in cell["outputs"]]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [output for output in outputs if output.get("name") == "stderr" or "ename" in output]
    assert all(cell["execution_count"] for cell in code_cells(path))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::bayescrowd.errors.BayescrowdWarning")
@pytest.mark.parametrize("number", "135")
def test_one_changed_line_runs_it_on_a_file_with_no_truth(number, crowd, tmp_path, monkeypatch):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    frame = crowd.labels.to_frame()
    frame.assign(worker="w" + frame["worker"].str.zfill(2)).to_csv("mine.csv", index=False)
    (path,) = FOLDER.glob(f"{number}_*.ipynb")
    code = "\n".join("".join(cell["source"]) for cell in code_cells(path))
    code, changed = re.subn("(?m)^source = .*$", "source = 'mine.csv'", code)
    names = {}
    exec(code, names)
    pyplot.close("all")
    assert changed == 1
    assert names["labels"].worker_ids[0] == "w00"
    assert names.get("truth") is None
    if number == "3":
        assert_finds_a_stuck_confusion_entry(names["worst_mixed"], names["inference"])


def assert_finds_a_stuck_confusion_entry(worst_mixed, inference):
    stuck = inference.posterior["confusion"].sel(worker="w03", true="1", given="0").values
    stuck += np.arange(len(stuck))[:, None]
    worst = worst_mixed(inference)
    np.testing.assert_array_equal(worst["confusion[w03, 1, 0]"], stuck)


def test_notebook_6_has_the_published_caries_counts(shared):
    counts = run_cells(6, "imports", "counts")["counts"]
    ratings = pd.read_csv(shared / "data/raters/caries.csv")
    teeth = ratings.pivot(index="item", columns="worker", values="label") - 1
    typed = counts.set_index(list("12345"))["freq"]
    assert typed.to_dict() == teeth.value_counts().to_dict()


def test_the_runner_stores_only_when_asked_and_drops_noise(runner, tmp_path):
    path = tmp_path / "small.ipynb"
    code = "import sys\nprint('noise', file=sys.stderr)\nprint(sys.executable == wanted)"
    name = write_notebook(runner, path, f"wanted = {runner.sys.executable!r}", code)
    before = path.read_text()
    assert (runner.main([name]), path.read_text()) == (0, before)
    assert runner.main([name, "--store"]) == 0
    cell = code_cells(path)[1]
    assert ([output["text"] for output in cell["outputs"]], cell["metadata"]) == ([["True\n"]], {})


def test_the_runner_fails_on_an_error_and_on_a_path_of_this_machine(runner, tmp_path, capsys):
    broken = write_notebook(runner, tmp_path / "broken.ipynb", "1 / 0")
    telling = write_notebook(runner, tmp_path / "telling.ipynb", "import json\njson.__file__")
    assert runner.main([broken, telling, "--store"]) == 1
    errors = capsys.readouterr().err
    assert "ZeroDivisionError" in errors
    assert "shows the path" in errors
    assert code_cells(Path(telling))[0]["outputs"] == []


def test_the_runner_can_put_in_a_file(runner, tmp_path):
    check = "assert source.endswith('mine.csv')"
    name = write_notebook(runner, tmp_path / "small.ipynb", "source = 'simulated'", check)
    assert runner.main([name, "--labels", "mine.csv"]) == 0
