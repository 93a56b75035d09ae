"""A program written against a release keeps working, and gets the same results."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.every_model import EACH_MODEL_AND_METHOD, fitted
from tests.released import snapshot

RELEASES = {
    file.stem: json.loads(file.read_text()) for file in Path(__file__).parent.glob("*.json")
}
# EM may differ by rounding. A sampler may use other random numbers on another machine.
ROUNDING = 1e-5
MONTE_CARLO = {
    "items": 0.06,
    "predicted": 0.06,
    "confusion": 0.03,
    "width": 0.03,
}
OTHER_MONTE_CARLO = 0.015
# What CHANGELOG.md lists as changed: two defaults, and the summary of auto's blend.
NEW_DEFAULTS = {
    "bayescrowd.fit": "model",
    "bayescrowd.fit_questions": "model",
    "bayescrowd.read_labels": "repeats",
}
NEW_FLAG_DEFAULTS = {"--model", "--repeats"}
BLEND = "member", "rho", "n_guessers"


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    return snapshot.outputs(tmp_path_factory.mktemp("outputs"))


def test_every_name_takes_its_arguments_as_before(release):
    now = snapshot.signatures(with_internal=True)  # 979774c pinned one that is now internal.
    assert release["signatures"].keys() <= now.keys()
    for name, before in release["signatures"].items():
        if before is None:
            continue
        before = [
            [*each[:2], None if each[0] == NEW_DEFAULTS.get(name) else each[2]] for each in before
        ]
        required = {each[0] for each in before if each[2] is None}  # These may gain a default.
        after = [[*each[:2], None if each[0] in required else each[2]] for each in now[name]]
        positional = [each for each in before if "POSITIONAL" in each[1]]
        assert after[: len(positional)] == positional, name
        assert all(each in after for each in before if each[1] != "VAR_KEYWORD"), name
        added = [each for each in after if each not in before and each[1] != "VAR_KEYWORD"]
        assert all(each[2] is not None for each in added), name


def test_every_command_takes_its_flags_as_before(release):
    now = snapshot.flags()
    for command, before in release["flags"].items():
        assert before.keys() <= now[command].keys(), command
        for flag, old in before.items():
            assert old[0] or now[command][flag] == old or flag in NEW_FLAG_DEFAULTS
        assert not any(
            required for flag, (required, _) in now[command].items() if flag not in before
        )


@pytest.mark.slow
def test_every_output_keeps_its_columns_and_keys(release, outputs):
    for file, before in release["outputs"].items():
        if file.endswith(".json"):
            assert {key for key in before if not key.startswith(BLEND)} <= set(outputs[file]), file
        else:
            assert outputs[file][: len(before)] == before, file


def assert_as_released(fit, before):
    for name, values in snapshot.results(fit).items():
        tolerance = MONTE_CARLO.get(name, OTHER_MONTE_CARLO) if fit.has_draws else ROUNDING
        np.testing.assert_allclose(values, before[name], rtol=0, atol=tolerance, err_msg=name)


@pytest.mark.parametrize(("name", "method"), EACH_MODEL_AND_METHOD)
def test_each_model_and_method_gives_the_released_results(release, name, method):
    if f"{name} {method}" not in release["results"]:
        pytest.skip("the release did not have this model")
    assert_as_released(fitted(name, method), release["results"][f"{name} {method}"])


@pytest.mark.slow
@pytest.mark.parametrize("method", snapshot.AUTO_METHODS)
@pytest.mark.parametrize("crowd", snapshot.AUTO_CROWDS)
def test_auto_gives_nearly_the_released_labels_and_ranks(release, crowd, method):
    """Up to ba67fac, auto was a blend of models, which was surer than it should have been."""
    before = release["results"][f"auto {crowd} {method}"]
    now = snapshot.results(snapshot.auto_fit(crowd, method))
    for name in ("items", "predicted", "accuracy"):
        assert np.corrcoef(now[name], before[name])[0, 1] > (0.9 if name == "accuracy" else 0.95), (
            name
        )
