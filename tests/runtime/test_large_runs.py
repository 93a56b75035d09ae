"""The memory check, progress lines, defaults for large data, and Parquet output."""

import resource
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.runtime import memory, progress
from bayescrowd.writing import write_csv


def test_draws_that_no_machine_holds_are_refused_with_advice(crowd):
    with pytest.raises(bc.InputError, match=r"needs about [\d,.]+ GB.*lower --draws"):
        bc.fit(crowd.labels, method=bc.Gibbs(draws=10**11))


@pytest.mark.parametrize(
    ("setting", "message"),
    [("50MB", "BAYESCROWD_MEMORY=50MB leaves 0 MB"), ("lots", "such as 8GB")],
)
def test_the_user_can_set_the_bound(crowd, monkeypatch, setting, message):
    monkeypatch.setenv("BAYESCROWD_MEMORY", setting)
    with pytest.raises(bc.InputError, match=message):
        bc.fit(crowd.labels, method="em")


def test_an_address_space_limit_is_a_bound(monkeypatch):
    limits = {resource.RLIMIT_AS: psutil.Process().memory_info().vms + 2**26}
    monkeypatch.setattr(resource, "getrlimit", lambda kind: [limits.get(kind, -1)] * 2)
    free, bound = memory.available()
    assert free == pytest.approx(2**26, rel=0.5) and "ulimit -v" in bound


@pytest.mark.parametrize(
    "files",
    [
        {
            "/proc/self/cgroup": "0::/jobs/mine\n",
            "/sys/fs/cgroup/jobs/mine/memory.max": "max\n",
            "/sys/fs/cgroup/jobs/memory.max": "1000\n",
        },
        {
            "/proc/self/cgroup": "5:cpu:/\n4:memory:/docker/hidden\n",
            "/sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
        },
    ],
)
def test_both_kinds_of_control_group_are_a_bound(crowd, monkeypatch, files):
    def read_text(path, *arguments, read=Path.read_text, **options):
        if "cgroup" in path.parts:
            return files.get(str(path), "")
        return read(path, *arguments, **options)

    monkeypatch.setattr(Path, "read_text", read_text)
    with pytest.raises(bc.InputError, match="the container's limit leaves 0 MB"):
        bc.fit(crowd.labels, method=bc.Gibbs(draws=10**6))


def test_a_log_gets_a_few_plain_lines_with_a_forecast(monkeypatch, capsys):
    class Clock:
        now = 0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(progress, "time", clock := Clock())
    with progress.progress_bar("draws", 1000, True) as advance:
        advance(900)  # Resumed.
        for clock.now in range(1, 13):
            advance(1)
    assert capsys.readouterr().err.splitlines() == [
        "draws: 905 of 1,000, about 95 s left.",
        "draws: 910 of 1,000, about 90 s left.",
    ]


@pytest.mark.parametrize(("size", "warmup", "draws"), [(5000, 500, 1000), (100_000, 100, 500)])
def test_large_data_shortens_only_the_default_run(size, warmup, draws):
    problem = SimpleNamespace(labels=SimpleNamespace(n_labels=size, n_classes=4), table_size=180)
    problem.model = bc.Ordinal()
    assert bc.Gibbs().suited_to(problem, given=()).warmup == max(warmup, 300)
    problem.model = bc.DawidSkene()
    assert bc.Gibbs().suited_to(problem, given=()) == bc.Gibbs(warmup=warmup, draws=draws)
    assert bc.Gibbs(draws=50).suited_to(problem, given=None) == bc.Gibbs(draws=50)


def test_parquet_holds_the_tables_exactly(tmp_path, capsys):
    # So many workers and classes that their table is written in two pieces.
    frame = bc.simulate(items=2000, workers=700, classes=20).labels.to_frame()
    write_csv(frame.assign(worker="=" + frame["worker"]), tmp_path / "labels.csv")
    out = tmp_path / "out"
    command = [
        "fit",
        str(tmp_path / "labels.csv"),
        "--out",
        str(out),
        "--method=em",
        "--restarts=1",
    ]
    command += ["--model=dawid-skene", "--prior-diagonal=4"]
    assert run(command) == run([*command, "--parquet"]) == 0
    assert "workers.csv came from an earlier fit" in capsys.readouterr().err
    for name in ("items", "workers", "confusion", "classes"):
        expected = getattr(bc.load(out), name)()
        pd.testing.assert_frame_equal(pd.read_parquet(out / f"{name}.parquet"), expected)
    assert pd.read_parquet(out / "workers.parquet")["worker"][0] == "=0"
