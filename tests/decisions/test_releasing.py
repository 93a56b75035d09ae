import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.errors import quietly
from tests.decisions.crowds import draw_crowd, even_confusion, oracle_fit

GOOD = even_confusion([0.8] * 10, 2)


def project(n_items=1500, rho=0.0, per_item=5, confusion=GOOD):
    labels, truth = draw_crowd(confusion, n_items, per_item, rho=rho)
    return oracle_fit(labels, confusion), pd.Series(truth.astype(str), labels.item_ids)


def filled(fit, truth, n=150, **options):
    table = bc.audit(fit, n, **options)
    return table.assign(truth=table["item"].map(truth))


def outcome(result, truth):
    shipped = result.items().query("released")
    return len(shipped), (shipped["label"] != shipped["item"].map(truth)).mean()


@pytest.fixture(scope="module")
def honest():
    return project()


@pytest.fixture(scope="module")
def audited(honest):
    return filled(*honest)


def test_the_audit_is_blind_random_and_repeatable(honest):
    fit, _ = honest
    table = bc.audit(fit, 150)
    assert list(table) == ["item", "truth", "probability", "random", "draw"]
    assert table["truth"].isna().all() and table["item"].nunique() == 150
    pd.testing.assert_frame_equal(table, bc.audit(fit, 150))
    assert table["item"].isin(bc.audit(fit, 300)["item"]).all()
    drawn = pd.concat(bc.audit(fit, 150, seed=seed)["item"] for seed in range(20)).value_counts()
    assert table["probability"][0] == 0.1
    assert len(drawn) == pytest.approx(1500 * (1 - 0.9**20), abs=40)


def test_a_release_has_the_surest_items_and_the_corrections(honest, audited):
    fit, truth = honest
    result = bc.release(fit, audited)
    items = result.items().assign(confidence=fit.items()["confidence"]).set_index("item")
    own, crowd = items.loc[audited["item"]], items.query("source == 'crowd'")
    assert own["released"].all() and list(own["label"]) == list(audited["truth"])
    assert (
        crowd.query("released")["confidence"].min() >= crowd.query("~released")["confidence"].max()
    )
    size, error = outcome(result, truth)
    assert 1000 < size == result.summary()["n_released"] and error <= 0.05
    assert audited.attrs["released_low"] <= size <= audited.attrs["released_high"]


@pytest.mark.parametrize("rho", [0.25, 0.4])
def test_the_bound_holds_against_a_fit_that_is_confidently_wrong(rho):
    fit, truth = project(rho=rho, per_item=9)
    items = fit.items()
    assert (items["label"] != truth.to_numpy()).mean() > 0.1 > 2 * (1 - items["confidence"]).mean()
    with quietly():
        audits = (filled(fit, truth, max_error=0.08, seed=seed) for seed in range(40))
        sizes, errors = np.transpose(
            [outcome(bc.release(fit, a, max_error=0.08), truth) for a in audits]
        )
    assert (errors > 0.08).mean() <= 0.1 and sizes.mean() > 300


def test_a_crowd_that_is_wrong_needs_better_labels(honest):
    fit, truth = honest
    reversed_truth = truth.map({"0": "1", "1": "0"})
    with pytest.warns(bc.BayescrowdWarning, match="Nothing can be certified.*Better labels"):
        result = bc.release(fit, filled(fit, reversed_truth, 700))
    assert outcome(result, reversed_truth) == (700, 0)


def test_a_small_audit_of_a_good_crowd_needs_more_audits():
    fit, truth = project(per_item=10)
    with pytest.warns(bc.BayescrowdWarning, match="Draw a larger one"):
        small = filled(fit, truth, 10, max_error=0.05)
    with pytest.warns(bc.BayescrowdWarning, match="Nothing can be certified.*More audits"):
        assert outcome(bc.release(fit, small), truth)[0] == 10


def test_the_audit_goes_where_the_cutoff_will_fall():
    """A fifth of the items have an expert's label, and the others a near guess."""
    confusion = even_confusion([0.995] + [0.55] * 4, 2)
    fit, truth = project(10_000, per_item=1, confusion=confusion)
    table = filled(fit, truth, 100)
    assert table["probability"][0] > 2 * 100 / 10_000 and not table["random"].any()
    assert outcome(bc.release(fit, table), truth)[0] > 1500
    assert not bc.read_labels(fit.labels, gold=table).random_gold


def test_the_audit_serves_as_random_gold_and_gold_is_released_unaudited(honest, audited):
    fit, truth = honest
    labels = bc.read_labels(fit.labels, gold=audited)
    assert labels.random_gold and (labels.gold >= 0).sum() == 150
    p = np.where(labels.gold[:, None] >= 0, np.eye(2)[labels.gold], fit.estimate.item_probabilities)
    again = replace(fit, labels=labels, estimate=replace(fit.estimate, item_probabilities=p))
    second = filled(again, truth)
    assert not second["item"].isin(audited["item"]).any()
    items = bc.release(again, second).items().set_index("item").loc[audited["item"]]
    assert items["released"].all() and (items["source"] == "gold").all()
    with pytest.raises(bc.InputError, match="another fit"):
        bc.release(again, audited)


def test_auditing_every_item_releases_them_all():
    fit, truth = project(40)
    assert outcome(bc.release(fit, filled(fit, truth, 40)), truth) == (40, 0)
    with pytest.raises(bc.InputError, match="no more than the 40 items"):
        bc.audit(fit, 41)


def test_an_audit_survives_a_saved_fit_and_a_spreadsheet(gibbs_fit, crowd, tmp_path):
    table = filled(gibbs_fit, crowd.truth.astype(str), 70, max_error=0.2)
    gibbs_fit.save(tmp_path / "fit.nc")
    saved = table.assign(notes="é").sort_values("item").iloc[:, ::-1].rename(columns=str.title)
    text = saved.to_csv(index=False, sep=";", decimal=",", float_format="%.4f") + ";;;;;\r\n"
    back = bc.release(
        bc.load(tmp_path / "fit.nc"), io.BytesIO(text.encode("utf-8-sig")), max_error=0.2
    )
    pd.testing.assert_frame_equal(back.items(), bc.release(gibbs_fit, table, max_error=0.2).items())


def test_ids_that_a_spreadsheet_changed_are_matched(honest, audited):
    changed = audited.assign(item=audited["item"] + ".0")
    pd.testing.assert_frame_equal(*(bc.release(honest[0], t).items() for t in (changed, audited)))


def test_a_slip_of_the_expert_is_not_shipped(honest, audited):
    with pytest.warns(bc.BayescrowdWarning) as caught:
        result = bc.release(honest[0], first_set(audited, truth="11"))
    assert "leaves out 1 item" in str(caught[-1].message)
    shipped = result.items().query("released")
    assert set(shipped["label"]) == {"0", "1"} and len(shipped) == result.summary()["n_released"]


def test_a_looser_bound_than_the_audits_is_warned_of(honest, audited):
    with pytest.warns(bc.BayescrowdWarning, match="drawn for 5% wrong with 90% certainty"):
        bc.release(honest[0], audited, max_error=0.1)


def first_set(table, **cells):
    return pd.concat([table[:1].assign(**cells), table[1:]])


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda t: first_set(t, truth=None), "incomplete: there is no truth for 1 item"),
        (lambda t: t.assign(truth=None), "no truth for 150 items"),
        (lambda t: first_set(t, truth="N/A"), "no truth for 1 item"),
        (lambda t: t[1:], "lacks 1 item of the draw"),
        (lambda t: t[:0], "draw was edited"),
        (lambda t: first_set(t, item="zed"), "1 item from outside the draw"),
        (lambda t: pd.concat([t, t[:2]]), "several rows for 2 items"),
        (lambda t: first_set(t, probability=0.5), "probability was changed for 1 item"),
        (lambda t: first_set(t, draw="mine"), "draw was edited"),
        (lambda t: t.assign(draw=t["draw"].str.replace("1500", "900")), "outside the draw"),
        (lambda t: t.assign(draw=t["draw"].str.replace("1500", "9000")), "draw was edited"),
        (lambda t: t[["item", "truth"]], "no column 'probability', 'draw'"),
        (lambda t: t.assign(truth=t["truth"] + "x"), "the classes are '0', '1'"),
    ],
)
def test_an_incomplete_or_edited_audit_is_refused(honest, audited, edit, words):
    with quietly(), pytest.raises(bc.InputError, match=words):
        bc.release(honest[0], edit(audited))


def test_an_audit_of_another_fit_is_refused(audited):
    with pytest.raises(bc.InputError, match="drawn from another fit"):
        bc.release(project(per_item=4)[0], audited)
