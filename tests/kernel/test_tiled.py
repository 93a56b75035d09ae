from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest

from bayescrowd.data.labels import Partition, from_codes
from bayescrowd.kernel import tiled, wide
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.tiled import expected_counts, item_posterior, sampled_counts
from bayescrowd.kernel.tiles import lay_out, split_tiles
from tests.reference import joint_by_loop, ragged_labels, rows


def with_some_gold(labels):
    gold = labels.gold.copy()
    gold[::7] = np.arange(len(gold[::7])) % labels.n_classes
    return replace(labels, gold=gold)


def random_tables(labels, substates):
    rng, size = np.random.default_rng(0), labels.n_classes
    state = rng.dirichlet(np.ones(size * substates)).reshape(size, substates)
    return Tables(state, rng.dirichlet(np.ones(size), (labels.n_workers, size, substates)))


def counts_by_loop(labels, q):
    answer = np.zeros((labels.n_workers, *q.shape[1:], labels.n_classes))
    for item, worker, label in rows(labels):
        answer[worker, :, :, label] += q[item]
    return answer


def in_groups(labels, tables):
    rng = np.random.default_rng(1)
    groups = Partition(rng.integers(3, size=labels.n_items, dtype=np.int32), pd.Index(list("abc")))
    state = rng.dirichlet(np.ones(tables.state.size), 3).reshape(3, *tables.state.shape)
    return replace(labels, groups=groups), Tables(state, tables.answer)


CASES = [
    pytest.param(with_some_gold(ragged_labels(0, 300, 3, 2, 700)), 1, id="repeated patterns"),
    pytest.param(with_some_gold(ragged_labels(1, 12, 4, 6, 240)), 3, id="many states and labels"),
]


@pytest.mark.parametrize("collapse", [False, True])
@pytest.mark.parametrize(("labels", "substates"), CASES)
def test_e_step_equals_a_loop_over_labels(labels, substates, collapse):
    tables = random_tables(labels, substates)
    joint = joint_by_loop(labels, *tables)
    q = joint / joint.sum((1, 2), keepdims=True)
    tiles, slots = lay_out(labels, collapse=collapse)
    with jax.enable_x64(True):
        counts, log_likelihood = jax.device_get(jax.jit(expected_counts)(tables, tiles))
        states, _ = jax.device_get(item_posterior(tables, tiles))
    assert log_likelihood == pytest.approx(np.log(joint.sum((1, 2))).sum(), rel=1e-12)
    np.testing.assert_allclose(counts.state, q.sum(0), atol=1e-10)
    np.testing.assert_allclose(counts.answer, counts_by_loop(labels, q), atol=1e-10)
    np.testing.assert_allclose(states.reshape(-1, *q.shape[1:])[slots], q, atol=1e-12)


@pytest.mark.parametrize(("labels", "substates"), CASES)
def test_sampled_counts_invert_each_items_distribution(labels, substates):
    tables = random_tables(labels, substates)
    joint = joint_by_loop(labels, *tables).reshape(labels.n_items, -1)
    q = joint / joint.sum(1, keepdims=True)
    tiles, slots = lay_out(labels)
    uniforms = np.random.default_rng(0).random(tiles.weight.shape)
    drawn = np.eye(q.shape[1])[(q.cumsum(1) < uniforms.ravel()[slots, None]).sum(1)]
    drawn = drawn.reshape(labels.n_items, *tables.state.shape)
    with jax.enable_x64(True):
        sums = np.zeros((*uniforms.shape, q.shape[1]))
        counts, _ = jax.device_get(jax.jit(sampled_counts)(tables, tiles, uniforms, sums))
    np.testing.assert_array_equal(counts.state, drawn.sum(0))
    np.testing.assert_array_equal(counts.answer, counts_by_loop(labels, drawn))


@pytest.mark.parametrize(("labels", "substates"), CASES)
def test_each_group_has_its_own_state_table(labels, substates):
    labels, tables = in_groups(labels, random_tables(labels, substates))
    group = labels.groups.codes
    joint = joint_by_loop(labels, np.ones(tables.state.shape[1:]), tables.answer)
    joint *= tables.state[group]
    q = joint / joint.sum((1, 2), keepdims=True)
    with jax.enable_x64(True):
        counts, total = jax.jit(expected_counts)(tables, lay_out(labels, collapse=True)[0])
    assert total == pytest.approx(np.log(joint.sum((1, 2))).sum(), rel=1e-12)
    np.testing.assert_allclose(counts.state, [q[group == g].sum(0) for g in range(3)], atol=1e-10)


def test_identical_patterns_share_a_slot():
    item, worker = np.repeat(np.arange(100), 2), np.tile([0, 1], 100)
    labels = from_codes(item, worker, (item % 4 >> worker) & 1, (100, 2, 2))
    tiles, slots = lay_out(labels, collapse=True)
    assert len(set(slots)) == 4
    assert sorted(tiles.weight[tiles.weight > 0]) == [25] * 4


def test_thousands_of_labels_on_one_item_do_not_underflow():
    zeros = np.zeros(3000, int)
    labels = from_codes(zeros, zeros, np.arange(3000) % 2, (1, 1, 2))
    tables = Tables(np.array([[0.25], [0.75]]), np.array([[[[0.9, 0.1]], [[0.1, 0.9]]]]))
    with jax.enable_x64(True):
        states, log_likelihood = jax.device_get(item_posterior(tables, lay_out(labels)[0]))
    np.testing.assert_allclose(states[0, 0], [0.25, 0.75], atol=1e-8)
    assert log_likelihood[0, 0] == pytest.approx(1500 * np.log(0.09))


@pytest.mark.slow
@pytest.mark.parametrize("shard", [None, 2])
@pytest.mark.parametrize(("labels", "substates"), CASES)
def test_the_wide_kernel_gives_the_same_results(labels, substates, shard):
    tables, rng = random_tables(labels, substates), np.random.default_rng(0)
    labels = replace(labels, evidence=rng.normal(size=(labels.n_items, labels.n_classes)))
    if shard is not None:
        labels, tables = in_groups(labels, tables)
    tiles, _ = lay_out(labels)
    tiles = tiles if shard is None else split_tiles(tiles, 3, shard)
    uniforms = rng.random(tiles.weight.shape)
    sums = np.ones((*uniforms.shape, labels.n_classes * substates))

    def results(kernel):
        sampled = kernel.sampled_counts(tables, tiles, uniforms, sums)
        return kernel.expected_counts(tables, tiles), kernel.item_posterior(tables, tiles), sampled

    with jax.enable_x64(True):
        tables, tiles = jax.device_put((tables, tiles))
        narrow, broad = (jax.jit(results, static_argnums=0)(kernel) for kernel in (tiled, wide))
    jax.tree.map(partial(np.testing.assert_allclose, atol=1e-9), broad, narrow)
