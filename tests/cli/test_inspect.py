import re

from bayescrowd.cli.app import run
from tests.data.helpers import long_csv


def inspected(rows, tmp_path, capsys):
    (tmp_path / "a.csv").write_text(long_csv(rows))
    assert run(["inspect", str(tmp_path / "a.csv")]) == 0
    out, err = capsys.readouterr()
    return dict(re.split(" {2,}", line.strip()) for line in out.splitlines() if line), err


def test_counts_overlap_and_agreement(tmp_path, capsys):
    rows = ["1ua", "1va", "2ua", "2vb", "3wb", "3xb", "4xb", ("5", "u", "")]
    shown, err = inspected(rows, tmp_path, capsys)
    assert (shown["Read"], shown["Labels used"], shown["empty label"]) == ("8", "7", "1")
    assert shown["Labels per item"] == "min 1, median 2, mean 1.8, max 2"
    assert shown["a"] == "42.9% (3)"
    assert shown["Groups of workers"] == "2 that share no items"
    assert shown["Raw agreement"] == "0.667"
    assert shown["Krippendorff's alpha"] == "0.444"  # 1 − (2/6) / (18/30)
    assert "2 groups" in err


def test_users_text_stays_text(tmp_path, capsys):
    shown, err = inspected([(1, "\x1b]0;x\x07", "[/red]"), (2, "v", "\x1b[2J")], tmp_path, capsys)
    assert shown["[/red]"] == shown[r"\x1b[2J"] == "50.0% (1)"
    assert shown["Krippendorff's alpha"] == "undefined: no item has two labels"
    assert "\x1b" not in "".join([err, *shown, *shown.values()])
