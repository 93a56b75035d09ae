import gzip
import io
import os
import subprocess
import sys

from bayescrowd.cli.app import run
from tests.reading.helpers import long_csv


def test_flags_reach_the_reader_and_the_account_goes_to_standard_error(tmp_path, capsys):
    path = tmp_path / "a.csv"
    path.write_text("a,b,c\n=x,u,Cat\n=x,u,cat\n2,u,Cat\n3,u,?\n4,u,n/a\n")
    flags = "--item a --worker b --label c --missing ? --missing n/a --repeats last --exact-labels"
    assert run(["convert", str(path), *flags.split()]) == 0
    out, err = capsys.readouterr()
    assert out == "item,worker,label\n2,u,Cat\n'=x,u,cat\n"
    assert "Read 2 labels (long layout)" in err
    assert "Left out 2: label named by --missing." in err
    assert "Warning" not in err


def test_a_terminal_gets_no_control_codes(tmp_path, capsys, monkeypatch):
    (tmp_path / "a.csv").write_text(long_csv([("\x1b[2J", "u", "a")]))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    run(["convert", str(tmp_path / "a.csv")])
    assert capsys.readouterr().out.splitlines()[1] == r"\x1b[2J,u,a"


def test_a_pipe_in_an_ascii_locale_works_without_jax():
    text = "item,worker,label\n1,José,猫\n"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bayescrowd", "convert", "-"],
        input=gzip.compress(text.encode()),
        capture_output=True,
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        timeout=60,
        check=True,
    )
    assert done.stdout.decode() == text
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "pandas" in imported
    assert imported.isdisjoint({"jax", "scipy", "openpyxl", "matplotlib"})


FORM = "item,worker,tone,tags\n1,u,1=low,a;b\n1,v,2=high,\n"


def test_a_form_from_standard_input(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORM.encode())))
    flags = "--questions all --several split --classes tags=c,b,a --classes 1=low,2=high"
    assert run(["convert", "-", *flags.split()]) == 0
    out, err = capsys.readouterr()
    assert out.split() == [
        "item,worker,question,label",
        *("1,u,tone,1=low", "1,v,tone,2=high"),
        *("1,u,tags/c,0", "1,v,tags/c,0", "1,u,tags/b,1", "1,v,tags/b,0"),
        *("1,u,tags/a,1", "1,v,tags/a,0"),
    ]
    assert "Read 4 answers (long layout): 1 item, 2 workers, 2 questions" in err


def test_label_given_twice_keeps_the_last(tmp_path, capsys):
    (tmp_path / "a.csv").write_text(FORM)
    assert run(["convert", str(tmp_path / "a.csv"), "--label", "tags", "--label", "tone"]) == 0
    out, err = capsys.readouterr()
    assert out.split() == ["item,worker,label", "1,u,1=low", "1,v,2=high"]
    assert "only the last" in err
    assert "--questions" in err
