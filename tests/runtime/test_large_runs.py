"""The memory check, progress lines, defaults for large data, and Parquet output."""

import resource

import pandas as pd
import psutil
import pytest

import bayescrowd as bc
from bayescrowd.cli.app import run
from bayescrowd.data.writing import write_csv
from bayescrowd.inference import gibbs
from bayescrowd.results import tables
from bayescrowd.runtime import memory, progress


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
            "proc/self/cgroup": "0::/jobs/mine\n",
            "sys/fs/cgroup/jobs/mine/memory.max": "max\n",
            "sys/fs/cgroup/jobs/memory.max": "1000\n",
            "sys/fs/cgroup/jobs/memory.current": "700\n",
            "sys/fs/cgroup/jobs/memory.stat": "anon 600\ninactive_file 60\nactive_file 40\n",
        },
        {
            "proc/self/cgroup": "5:cpu:/\n4:memory:/docker/hidden\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
            "sys/fs/cgroup/memory/memory.usage_in_bytes": "700\n",
            "sys/fs/cgroup/memory/memory.stat": "total_inactive_file 100\n",
        },
    ],
)
def test_both_kinds_of_control_group_are_read(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory.cgroup_room(tmp_path)) == [400]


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


@pytest.mark.filterwarnings("ignore:The chains mix slowly")
def test_large_data_shortens_only_the_default_run(crowd, monkeypatch):
    monkeypatch.setattr(gibbs, "MANY_LABELS", crowd.labels.n_labels)
    assert bc.fit(crowd.labels).method == bc.Gibbs(warmup=100, draws=500)
    assert bc.fit(crowd.labels, method=bc.Gibbs(draws=50)).method == bc.Gibbs(draws=50)


def test_parquet_holds_the_tables_exactly(crowd, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tables, "ROWS_AT_ONCE", 64)
    frame = crowd.labels.to_frame()
    write_csv(frame.assign(worker="=" + frame["worker"]), tmp_path / "labels.csv")
    out = tmp_path / "out"
    command = ["fit", str(tmp_path / "labels.csv"), "--out", str(out), "--method", "em"]
    assert run(command) == run([*command, "--parquet"]) == 0
    assert "workers.csv came from an earlier fit" in capsys.readouterr().err
    for name in ("items", "workers", "confusion", "classes"):
        expected = getattr(bc.load(out), name)()
        pd.testing.assert_frame_equal(pd.read_parquet(out / f"{name}.parquet"), expected)
    assert pd.read_parquet(out / "workers.parquet")["worker"][0] == "=0"
