import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.catalogue import MODELS
from tests.reference import fit_quietly

COLUMNS = ["item", "worker", "label"]


def test_every_public_name_loads_and_a_star_import_brings_no_module():
    assert all(getattr(bc, name).__name__ == name for name in bc.__all__)
    assert {"datasets", "plots", "textbook", "__version__"} <= set(dir(bc)) - set(bc.__all__)
    with pytest.raises(AttributeError):
        _ = bc.nothing


def test_every_model_goes_by_its_own_name():
    assert [kind.name for kind in MODELS.values()] == list(MODELS)


def test_the_library_changes_no_global_setting():
    program = """
import warnings, jax, numpyro, funsor, pandas, xarray, scipy.special, scipy.optimize
settings, filters = dict(jax.config.values), list(warnings.filters)
import bayescrowd as bc
bc.fit(bc.simulate().labels, method="em").workers()
assert dict(jax.config.values) == settings and warnings.filters == filters
assert jax.numpy.zeros(1).dtype == "float32"
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_row_order_and_the_form_of_input_change_nothing(crowd, tmp_path):
    expected = bc.fit(crowd.labels).items()
    shuffled = crowd.labels.to_frame().sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "labels.csv", index=False)
    for source in (shuffled, tmp_path / "labels.csv"):
        assert bc.fit(source).items().equals(expected)


def test_one_class_is_refused():
    with pytest.raises(bc.InputError, match="only one class"):
        bc.fit(pd.DataFrame([(1, "u", "cat"), (1, "v", "cat")], columns=COLUMNS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "skene"}, "dawid-skene, one-coin"),
        ({"method": "vi"}, "em, nuts, gibbs"),
        ({"seed": -1}, "seed"),
        ({"gold": {"nowhere": "0"}}, "gold"),
    ],
)
def test_bad_arguments_are_refused(crowd, options, message):
    with pytest.raises(bc.InputError, match=f"(?i){message}"):
        bc.fit(crowd.labels, **options)


def test_without_overlap_quality_is_not_learned():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"item": range(60), "worker": np.arange(60) % 3, "label": rng.integers(2, size=60)}
    )
    fit = fit_quietly(table)
    assert any("cannot be learned" in warning for warning in fit.warnings)
    workers = fit.workers()
    assert (workers["accuracy_high"] - workers["accuracy_low"] > 0.4).all()
    assert fit.items()["confidence"].max() < 0.9
