"""Models that the package does not know: one that is not conjugate, and users' subclasses."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpy.testing import assert_allclose

import bayescrowd as bc
from bayescrowd.catalogue import choose_method
from bayescrowd.models.generative import GenerativeModel
from tests.reference import fit_quietly

pytestmark = pytest.mark.xdist_group("new models")
SAVED = Path(__file__).parents[1] / "results" / "saved"


@dataclass(frozen=True, kw_only=True)
class LogitSkill(GenerativeModel):
    """The example in docs/development.md."""

    name: ClassVar = "logit-skill"
    dims: ClassVar = {"spread": (), "skill": ("worker",)}

    def sample_parameters(self, prior):
        spread = numpyro.sample("spread", dist.LogNormal(-0.5, 0.3))
        skill = numpyro.sample("skill", dist.Normal(2, spread).expand([prior.n_workers]).to_event())
        return self.sample_class_prior(prior) | {"spread": spread, "skill": skill}

    def answers(self, parameters, n_classes):
        logits = parameters["skill"][:, None, None] * jnp.eye(n_classes)
        return jax.nn.softmax(logits)[:, :, None]


@dataclass(frozen=True, kw_only=True)
class Mine(bc.OneCoin):
    """The class that `format_1_subclass.nc` was saved with."""

    extra: int = 3
    name: ClassVar = "mine"


class Stricter(bc.DawidSkene):
    """It keeps its parent's name."""


@dataclass(frozen=True, kw_only=True)
class WithTuple(bc.OneCoin):
    levels: tuple = (0.0, 0.8)


class OneWorker(bc.OneCoin):
    def answers(self, parameters, n_classes):
        return super().answers(parameters, n_classes)[:1]


class NoAxes(bc.OneCoin):
    dims: ClassVar = {}


@pytest.fixture(scope="module")
def logit_skill():
    crowd = bc.simulate(model=LogitSkill(), items=400, workers=10)
    return crowd, fit_quietly(crowd.labels, LogitSkill(), bc.NUTS(chains=2, warmup=150, draws=250))


@pytest.mark.slow
def test_nuts_recovers_a_model_that_is_not_conjugate(logit_skill):
    crowd, fit = logit_skill
    skill = fit.to_arviz().posterior["skill"]
    z = (skill.mean(("chain", "draw")) - crowd.parameters["skill"]) / skill.std(("chain", "draw"))
    assert 0.3 < float(z.std()) < 1.8 and float(abs(z).max()) < 3.5
    assert float(skill.std(("chain", "draw")).max()) < 0.35


def test_its_default_method_is_nuts_and_gibbs_says_so(crowd):
    assert choose_method(None, LogitSkill()) == bc.NUTS()
    with pytest.raises(bc.InputError, match="Use --method em or --method nuts"):
        bc.fit(crowd.labels, LogitSkill(), "gibbs")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The fit did not converge")
def test_it_is_saved_checked_and_reported_like_any_other(logit_skill, tmp_path):
    crowd, fit = logit_skill
    fit.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path)
    assert loaded.model == LogitSkill()
    predicted = bc.predict(loaded, crowd.labels)
    assert_allclose(predicted["confidence"], fit.items()["confidence"], atol=0.02)
    check = bc.check(loaded)
    assert not check.misfit and len(check.sensitivity()) and len(check.loo())
    assert "logit-skill" in bc.write_report(loaded, tmp_path).read_text()


@pytest.mark.parametrize("model", [Mine(extra=4), Stricter(prior_diagonal=3), WithTuple()])
def test_a_subclass_comes_back_as_itself(crowd, model, tmp_path):
    fit = bc.fit(crowd.labels, model, "em")
    fit.save(tmp_path / "fit.nc")
    loaded = bc.load(tmp_path)
    assert loaded.model == model and loaded.workers().equals(fit.workers())
    with pytest.raises(bc.InputError, match="of your own runs in one process"):
        bc.fit(crowd.labels, model, "em", processes=2)


@pytest.mark.parametrize("method", ["em", "gibbs"])
@pytest.mark.parametrize(("kind", "words"), [(OneWorker, "must have shapes"), (NoAxes, "`dims`")])
def test_a_slip_in_a_definition_is_explained(crowd, kind, words, method):
    with pytest.raises(TypeError, match=words):
        bc.fit(crowd.labels, kind(), method)


def test_a_subclass_that_is_gone_gives_way_to_the_model_of_its_name(em_fit, tmp_path):
    gone = type("Gone", (bc.DawidSkene,), {})
    replace(em_fit, model=gone()).save(tmp_path / "fit.nc")
    gone.__qualname__ = "Another"
    with pytest.warns(bc.BayescrowdWarning, match="'Gone' is not defined, so DawidSkene"):
        assert bc.load(tmp_path).model == bc.DawidSkene()
    with pytest.raises(bc.BayescrowdWarning):  # As an error, it must not pass for damage.
        bc.load(tmp_path)


def test_a_released_fit_of_a_subclass_opens():
    fit = bc.load(SAVED / "format_1_subclass.nc")
    assert fit.model == Mine()
    assert_allclose(fit.workers()["accuracy"], [0.41761342, 0.43012213, 0.53040428])


@pytest.mark.slow
def test_without_its_class_a_fit_still_decides_predicts_and_carries_history(tmp_path):
    program = f"""
import warnings, bayescrowd as bc
with warnings.catch_warnings(record=True) as caught:
    fit = bc.load({str(SAVED / "format_1_subclass.nc")!r})
assert "'mine', is not defined in this program" in str(caught[-1].message)
warnings.simplefilter("ignore")
assert len(bc.decide(fit, 0.5).workers()) == 3
bc.fit(bc.simulate(items=12, workers=3, per_item=3, seed=1).labels, method="em", history=fit)
fit.save({str(tmp_path / "fit.nc")!r})
print(*bc.predict(fit, fit.labels)["p_0"][:3])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_allclose(np.array(done.stdout.split(), float), [0.16580704, 0.16580704, 0.13405203])
    assert bc.load(tmp_path).model == Mine()
