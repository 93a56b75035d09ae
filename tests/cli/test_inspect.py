import re

from bayescrowd.cli.app import run
from tests.reading.helpers import long_csv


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


def test_a_scale_gets_ordinal_and_interval_alpha(tmp_path, capsys):
    shown, _ = inspected(["1u1", "1v2", "2u4", "2v4"], tmp_path, capsys)
    assert shown["Interval alpha"] == "0.889"  # 1 − (2/4) / (54/12)
    assert shown["Ordinal alpha"] == "0.833"  # the same in mid-ranks: 1 − (2/4) / (36/12)
    assert "Ordinal alpha" not in inspected(["1ua", "1vb", "2uc"], tmp_path, capsys)[0]


def test_a_form_gets_a_row_for_each_question(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text("item,worker,n,tags,x\n1,u,1,a;b,\n1,v,2,a,\n2,u,4,,\n2,v,4,a,\n")
    assert run(["inspect", str(path), "--questions", "n,tags,x", "--several", "split"]) == 0
    out, err = capsys.readouterr()
    rows = {line.split()[0]: line.split()[1:] for line in out.splitlines() if line}
    assert (rows["Read"], rows["n"][-2:], rows["tags/a"][5]) == (
        ["12"],
        ["0.833", "0.889"],
        "0.750",
    )
    assert err.count("Nothing is ticked") == 1
    assert "Could not read 'x'" in err
