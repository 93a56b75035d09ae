"""Real processes, on loopback only."""

import contextlib
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.cli.scale_options import checkpoint_for
from bayescrowd.data.labels import select
from bayescrowd.inference.mixing import measure_mixing
from bayescrowd.kernel.tiles import join_tiles, lay_out, split_tiles
from bayescrowd.runtime.distributed.addresses import Host
from bayescrowd.writing import write_csv
from tests.reference import fit_quietly

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs Gloo, and all of 127.0.0.0/8"),
]
PATIENCE = 400
GIBBS = {"chains": 2, "warmup": 60, "draws": 700, "thin": 1}
ON_THREE_DEVICES = """
import sys, bayescrowd as bc
from bayescrowd.runtime import sharding
labels = bc.load(sys.argv[1]).labels
assert len(sharding.useful_devices(labels.n_labels)) == 3
bc.fit(labels, "dawid-skene", bc.EM(restarts=1)).save(sys.argv[1])
"""


@pytest.fixture(scope="module")
def ragged():
    """Five tiles, the last partly full, of items with 1 to 12 labels and some gold."""
    crowd = bc.simulate(items=600, per_item=12)
    rank = np.arange(crowd.labels.n_labels) % 12
    sizes = np.random.default_rng(0).integers(1, 13, 600)
    labels = select(crowd.labels, rank < sizes[crowd.labels.item])
    return bc.read_labels(labels, gold=crowd.truth[:10])


@pytest.fixture(scope="module")
def alone(ragged):
    return bc.fit(ragged, method=bc.EM(restarts=2))


@pytest.fixture(scope="module")
def labels_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "labels.csv"
    write_csv(bc.simulate(items=50_000, workers=50).labels.to_frame(), path)
    return path


@pytest.fixture
def start(labels_file):
    started = []

    def start(out, *flags, labels=labels_file):
        options = [f"--{name}={value}" for name, value in GIBBS.items()]
        words = ["fit", labels, "--out", out, "--processes", 2, *options, *flags]
        command = [sys.executable, "-m", "bayescrowd", *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(psutil.Popen(command, env=os.environ | {"BAYESCROWD_CACHE": "off"}, **pipes))
        return started[-1]

    yield start
    for process in started:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
        process.communicate()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def listeners(command):
    return sorted(
        connection.laddr.ip.removeprefix("::ffff:")
        for process in (command, *command.children())
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def assert_close(one, other):
    for table in ("items", "confusion"):
        frames = (getattr(fit, table)() for fit in (one, other))
        pd.testing.assert_frame_equal(*frames, rtol=0, atol=1e-6)
    assert one.estimate.trace[-1] == pytest.approx(other.estimate.trace[-1], abs=1e-6)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_splitting_keeps_every_tile_once_in_equal_shapes(ragged, count):
    def cells(tiles, tile):
        rows = tiles.tail[tiles.tail_start[tile] : tiles.tail_start[tile + 1]]
        return np.concatenate([tiles.head[tile], rows]).tolist()

    tiles, _ = lay_out(ragged)
    shards = [split_tiles(tiles, count, shard) for shard in range(count)]
    assert len({tuple(map(np.shape, each)) for each in shards}) == 1
    assert sum(shard.used for shard in shards) == tiles.used == 5
    for tile in range(tiles.used):
        assert cells(shards[tile % count], tile // count) == cells(tiles, tile)
    np.testing.assert_array_equal(join_tiles([shard.weight for shard in shards])[:5], tiles.weight)


def test_em_in_two_processes_with_uneven_shards_equals_one(ragged, alone, capfd):
    tiles, _ = lay_out(ragged, collapse=True)
    assert split_tiles(tiles, 2, 0).used != split_tiles(tiles, 2, 1).used
    before = psutil.Process().children()
    assert_close(bc.fit(ragged, method=bc.EM(restarts=2), processes=2), alone)
    assert psutil.Process().children() == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_em_on_three_devices_equals_one(tmp_path):
    labels = bc.simulate(items=62_600, workers=40, per_item=12).labels
    alone = bc.fit(labels, "dawid-skene", bc.EM(restarts=1))
    alone.save(tmp_path / "fit.nc")
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "3", "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-c", ON_THREE_DEVICES, tmp_path / "fit.nc"]
    subprocess.run(command, env=environment, check=True, timeout=PATIENCE)
    assert_close(bc.load(tmp_path / "fit.nc"), alone)


@pytest.mark.slow
def test_gibbs_agrees_across_hosts_and_resumes_after_a_kill(
    start, labels_file, tmp_path, monkeypatch
):
    out = tmp_path / "out"
    joint = ["--coordinator", f"127.0.0.2:{free_port()}"]
    leader = start(out, *joint, "--process-id", 0)
    other = start(
        tmp_path / "unused", *joint, "--process-id", 1, "--bind", "127.0.0.3", labels="not-here.csv"
    )
    wait_for(checkpoint_for(out).exists)
    assert listeners(leader) == ["127.0.0.2"] * 2  # The coordinator's, and Gloo's.
    assert listeners(other) == ["127.0.0.3"]
    for host in (leader, other):
        assert "Gloo" not in "".join(host.communicate(timeout=PATIENCE))
        assert host.returncode == 0
    assert list(tmp_path.iterdir()) == [out]
    earlier = {file: file.read_bytes() for file in out.iterdir()}

    one, two = fit_quietly(labels_file, method=bc.Gibbs(**GIBBS)), bc.load(out)
    draws = [fit.estimate.draws["accuracy"] for fit in (one, two)]
    error = np.sqrt(sum(each.var((0, 1)) / measure_mixing(each).ess_bulk for each in draws))
    assert np.abs((draws[0].mean((0, 1)) - draws[1].mean((0, 1))) / error).max() < 4.5
    assert np.median(draws[0].std((0, 1)) / draws[1].std((0, 1))) == pytest.approx(1, abs=0.04)
    monkeypatch.setattr(bc.DawidSkene, "has_free_rows", False)  # The hosts' sweep is blocked.
    reseeded = fit_quietly(labels_file, method=bc.Gibbs(**GIBBS), seed=1)
    gap, noise = (
        np.abs(one.estimate.item_probabilities - fit.estimate.item_probabilities).mean()
        for fit in (two, reseeded)
    )
    assert gap < 1.5 * noise

    doomed = start(out)
    wait_for(checkpoint_for(out).exists)
    assert listeners(doomed) == ["127.0.0.1"] * 3
    children = doomed.children()
    children[1].kill()
    message = doomed.communicate(timeout=60)[1]
    assert doomed.returncode == 1
    assert "of 2 was killed" in message and "--resume" in message and "Traceback" not in message
    assert all(map(is_gone, children))
    assert {file: file.read_bytes() for file in out.iterdir()} == earlier

    resumed = start(out, "--resume")
    assert "Resuming from" in resumed.communicate(timeout=PATIENCE)[1]
    assert resumed.returncode == 0
    np.testing.assert_equal(vars(bc.load(out).estimate), vars(two.estimate))
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.slow
def test_no_process_outlives_a_killed_parent(start, tmp_path):
    parent = start(tmp_path / "out")
    wait_for(lambda: len(parent.children()) == 2)
    children = parent.children()
    parent.kill()
    assert parent.communicate(timeout=60)[1].count("the main process was killed") == 1
    assert wait_for(lambda: all(map(is_gone, children)))


def test_what_cannot_be_sharded_is_refused(crowd):
    with pytest.raises(bc.InputError, match="runs in one process"):
        bc.fit(crowd.labels, method="nuts", processes=2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--processes 0", "1 or more"),
        ("--processes 1000", "too many"),
        ("--processes 2 --process-id 1", "give each --coordinator"),
        ("--coordinator 127.0.0.1:7700 --process-id 0", "needs --processes"),
        ("--processes 2 --coordinator 127.0.0.1 --process-id 0", "such as node1:7700"),
        ("--processes 2 --coordinator 127.0.0.1:7700 --process-id 2", "0 to 1"),
        ("--processes 2 --coordinator 127.0.0.1:7700 --process-id 0 --bind 127.0.0.2", "the same"),
    ],
)
def test_bad_flags_are_refused(flags, message, tmp_path, capsys):
    assert run(["fit", "labels.csv", "--out", str(tmp_path), *flags.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_host_never_listens_everywhere_or_on_a_taken_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        coordinator = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(bc.InputError, match="every network"):
            Host.checked(coordinator, 1, 2, "0.0.0.0")
        with pytest.raises(bc.InputError, match="must be free"):
            Host.checked(coordinator, 0, 2, None)
