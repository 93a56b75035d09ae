import re

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.data.classes import positive_class
from bayescrowd.data.ledger import Ledger
from bayescrowd.reading.sides.worker_priors import read_worker_priors
from tests.reference import fit_quietly

LABELS = bc.read_labels([(1, "pcr", "no"), (1, "x-ray", "yes"), (2, "pcr", "yes")])
SHARED = np.array([[2.0, 1.0], [1.0, 2.0]])
BETA = "worker,sensitivity_a,sensitivity_b,specificity_a,specificity_b\n"
DIRICHLET = "worker,true,given,count\n"


def read(tmp_path, text, labels=LABELS):
    ledger = Ledger()
    (tmp_path / "priors.csv").write_text(text)
    priors = read_worker_priors(tmp_path / "priors.csv", labels, SHARED, ledger)
    ledger.emit()
    return {worker: matrix.tolist() for worker, matrix in priors.items()}


@pytest.mark.parametrize(
    "text",
    [
        BETA + "pcr,9,3,40,0.5\n",
        "Specificity B;Specificity A;Test;Sensitivity A;Sensitivity B\r\n0,5;40;pcr;9;3\r\n;;;;",
        DIRICHLET + "pcr,Yes,yes,9\npcr,yes,no,3\npcr,no,yes,.5\npcr,no,no,4e1\n",
    ],
)
def test_each_form_gives_the_same_matrix(tmp_path, text):
    assert read(tmp_path, text) == {"pcr": [[40, 0.5], [3, 9]]}


def test_sensitivity_is_of_the_positive_class_and_a_blank_row_keeps_the_shared_prior(tmp_path):
    labels = bc.read_labels([(1, "pcr", "abnormal"), (2, "pcr", "normal")])
    assert read(tmp_path, BETA + "pcr,9,3,NA,\n", labels) == {"pcr": [[9, 3], [1, 2]]}


def test_beta_priors_warn_where_only_the_alphabet_chose_the_positive_class(tmp_path):
    rows, text = [(1, "pcr", "infected"), (2, "pcr", "uninfected")], BETA + "pcr,9,3,40,1\n"
    with pytest.warns(bc.BayescrowdWarning, match="`classes=` with 'uninfected' first"):
        read(tmp_path, text, bc.read_labels(rows))
    ordered = bc.read_labels(rows, classes=["uninfected", "infected"])
    assert read(tmp_path, text, ordered) == {"pcr": [[40, 1], [3, 9]]}


@pytest.mark.parametrize(
    ("row", "message"), [("3,9,1,40", "'pcr' expect .* worse"), (".8,.1,.95,.02", "not a mean")]
)
def test_counts_that_are_probably_a_slip_draw_a_warning(tmp_path, row, message):
    (tmp_path / "priors.csv").write_text(f"{BETA}pcr,{row}\n")
    fit = fit_quietly(LABELS, method="em", worker_priors=tmp_path / "priors.csv")
    assert re.search(message, " ".join(fit.warnings))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("worker,a,b\npcr,1,2\n", "The columns must be"),
        (BETA + "pcx,1,1,1,1\n", "'pcx' gave no labels"),
        (BETA + "pcr,0,1,1,1\n", "above 0"),
        (BETA + "pcr,high,1,1,1\n", "has 'high'"),
        (BETA + "pcr,1,,1,1\n", "no count for the answer 'no'"),
        (BETA + "pcr,1,1,1,1\npcr,2,2,2,2\n", "two priors"),
        (BETA + "pcr,,,,\n", "no counts"),
        (DIRICHLET + "pcr,ill,yes,1\n", "'ill' is not a class"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(bc.InputError, match=f"Worker priors: .*{message}"):
        read(tmp_path, text)


def test_the_flag_of_compare_reaches_both_fits_and_beta_priors_need_two_classes(
    tmp_path, crowd, capsys
):
    labels, priors = tmp_path / "labels.csv", tmp_path / "priors.csv"
    crowd.labels.to_frame().to_csv(labels, index=False)
    words = list(
        map(str, ["compare", labels, "--worker-priors", priors, "--out", tmp_path / "out"])
    )
    priors.write_text(BETA + "3,1,1,1,1\n")
    assert run(words) == 2
    assert "need two classes" in capsys.readouterr().err
    cells = (f"3,{a},{b},{1e6 if a == b else 1}\n" for a in range(3) for b in range(3))
    priors.write_text(DIRICHLET + "".join(cells))
    assert run(words) == 0
    row = pd.read_csv(tmp_path / "out/workers.csv").set_index("worker").loc[3]
    assert min(row["accuracy"], row["map_accuracy"]) > 0.999
    with pytest.raises(bc.InputError, match="in one place"):
        bc.fit(labels, bc.DawidSkene(worker_priors={"1": (2, 1)}), worker_priors=priors)


@pytest.mark.parametrize("names", [["HIV+", "HIV-"], ["+ve", "-ve"], ["ER(+)", "ER(−)"]])
def test_a_minus_sign_marks_the_negative_class(names):
    assert positive_class(pd.Index(names)) == 0
    assert positive_class(pd.Index(names[::-1])) == 1
