"""Two hosts: network namespaces of the test's own, which reach each other and nothing else."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

import bayescrowd as bc
from bayescrowd.cli.scale_options import checkpoint_for
from bayescrowd.writing import write_csv
from tests.reference import fit_quietly
from tests.runtime.test_processes import PATIENCE, wait_for

ADDRESSES = "192.0.2.1", "192.0.2.2"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def started():
    """Starts a command, which is ended with the test."""
    with ExitStack() as stack:

        def start(*words):
            environment = os.environ | {"BAYESCROWD_CACHE": "off"}
            process = subprocess.Popen(list(map(str, words)), env=environment, **PIPES)
            stack.callback(stack.enter_context(process).kill)
            return process

        yield start


@pytest.fixture
def hosts(started):
    """For each host, the words that run a command on it."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("needs unshare, nsenter and ip")
    hosts, making = [], ["unshare", "--map-root-user", "--net"]
    for _ in ADDRESSES:
        holder = started(*making, "sh", "-c", f"echo ready && exec sleep {4 * PATIENCE}")
        if holder.stdout.readline() != "ready\n":
            pytest.skip(f"cannot make a network namespace: {holder.stderr.read()}")
        hosts.append(["nsenter", f"--target={holder.pid}", "-U", "-n", "--preserve-credentials"])
        making = [*hosts[0], "unshare", "--net"]
    if ip(hosts[0], f"link add name wire type veth peer name wire netns {holder.pid}"):
        pytest.skip("cannot join network namespaces")
    for host, address in zip(hosts, ADDRESSES, strict=True):
        for step in (f"address add {address}/24 dev wire", "link set wire up", "link set lo up"):
            assert not ip(host, step)
    return hosts


def ip(host, words):
    return subprocess.run([*host, "ip", *words.split()], check=False).returncode


@pytest.mark.slow
def test_the_default_fit_survives_a_cut_link_and_equals_that_of_one_process(
    hosts, started, tmp_path
):
    labels, out = tmp_path / "labels.csv", tmp_path / "out"
    write_csv(bc.simulate(items=12_000, workers=30).labels.to_frame(), labels)

    def fit_on_both(port):
        words = ["fit", labels, "--out", out, "--resume", "--processes=2"]
        words = [sys.executable, "-m", "bayescrowd", *words, f"--coordinator={ADDRESSES[0]}:{port}"]
        return [
            started(*host, *words, f"--process-id={number}", f"--bind={ADDRESSES[number]}")
            for number, host in enumerate(hosts)
        ]

    both = fit_on_both(7700)
    wait_for(checkpoint_for(out).exists)
    assert not ip(hosts[1], "link set wire down")
    one = fit_quietly(labels)
    for process in both:
        said = process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == 1 and "--resume" in said and "Traceback" not in said
    assert not out.exists()

    assert not ip(hosts[1], "link set wire up")
    both = fit_on_both(7701)
    said = [process.communicate(timeout=PATIENCE)[1] for process in both]
    assert [process.returncode for process in both] == [0, 0] and "Resuming from" in said[0]
    two = bc.load(out)
    assert two.converged
    pd.testing.assert_frame_equal(one.workers(), two.workers(), rtol=0, atol=0.01)
    assert np.abs(one.items()["confidence"] - two.items()["confidence"]).max() < 0.02
