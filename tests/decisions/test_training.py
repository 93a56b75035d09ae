from dataclasses import replace

import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.errors import BayescrowdWarning, InputError
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit

CONFUSION = even_confusion([0.9] * 5, 2)
LABELS, _ = draw_crowd(CONFUSION, 60, 3)
OWN = pd.DataFrame({"text": [f" say {n}, 007" for n in range(60)], "id": range(60), "zip": "007"})


@pytest.fixture(scope="module")
def decisions():
    return bc.decide(oracle_fit(LABELS, CONFUSION))


def test_only_verdicts_need_a_bar(decisions):
    with_bar = bc.decide(oracle_fit(LABELS, CONFUSION), 0.5)
    pd.testing.assert_frame_equal(decisions.training(), with_bar.training())
    pd.testing.assert_frame_equal(decisions.relabel(), with_bar.relabel())
    with pytest.raises(InputError, match="No bar was given"):
        decisions.workers()


def test_own_columns_are_joined_by_id_and_kept_as_they_are(decisions, tmp_path):
    OWN[::-1].to_csv(tmp_path / "own.csv")
    for source in (OWN[::-1], OWN.set_index("id").rename_axis(None)[::-1], tmp_path / "own.csv"):
        table = decisions.training(columns=source)
        assert list(table) == [*decisions.training(), "text", "zip"]
        assert (
            table[["text", "zip"]].to_numpy().tolist() == OWN[["text", "zip"]].to_numpy().tolist()
        )


def test_gaps_clashes_and_conflicts_are_told(decisions):
    with pytest.warns(BayescrowdWarning) as caught:
        table = decisions.training(OWN[1:].assign(label=2**60 + 1))
    assert "no row for 1 item" in str(caught[0].message) and "label_own" in str(caught[1].message)
    assert pd.isna(table["text"][0]) and table["label_own"][1] == 2**60 + 1
    with pytest.raises(InputError, match="'0' has several rows that differ in 'zip'"):
        decisions.training(pd.concat([OWN, OWN[:1].assign(zip="1")]))
    with pytest.raises(InputError, match=r"--item-columns.*None of its ids"):
        decisions.training(OWN.assign(id="x"))


def test_ids_of_two_columns_are_joined_and_groups_are_carried():
    own = pd.DataFrame([(s, f"q{n}", f"{s}{n}") for n in range(30) for s in "ab"])
    own.columns = ["system", "prompt", "text"]
    labels = replace(LABELS, item_ids=pd.Index(own["prompt"] + " | " + own["system"]))
    labels = bc.read_labels(labels, groups=dict(zip(labels.item_ids, own["system"], strict=True)))
    table = bc.decide(oracle_fit(labels, CONFUSION)).training(own[::-1])
    assert list(table["text"]) == list(own["text"]) and list(table["group"]) == list(own["system"])


def test_the_command_needs_no_bar(gibbs_fit, tmp_path, capsys):
    gibbs_fit.save(tmp_path / "fit" / "fit.nc")
    items = gibbs_fit.labels.item_ids
    own = pd.DataFrame({"item": items, "text": "=a\nb " + items, "code": "1.50"})
    own[::-1].to_csv(tmp_path / "own.csv", index=False)
    assert run(["decide", str(tmp_path / "fit"), "--item-columns", str(tmp_path / "own.csv")]) == 0
    table = pd.read_csv(tmp_path / "fit" / "training.csv", dtype=str)
    assert list(table["text"]) == list("'" + own["text"]) and set(table["code"]) == {"1.50"}
    assert "--min-accuracy" in capsys.readouterr().out
    assert not (tmp_path / "fit" / "verdicts.csv").exists()
