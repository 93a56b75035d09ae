import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import pytest

from bayescrowd.errors import InputError
from bayescrowd.files import staged

WRITER = """
import os, sys
from pathlib import Path
from bayescrowd.files import staged
move = Path.replace
Path.replace = lambda source, target: (move(source, target), os._exit(1))
with staged(sys.argv[1]) as scratch:
    for name in "ab":
        (scratch / name).write_text("new")
    print(flush=True)
    sys.stdin.read()
"""


def texts(folder):
    return {file.name: file.is_file() and file.read_text() for file in folder.iterdir()}


def write(folder, names, text, removing=()):
    with staged(folder, removing) as scratch:
        for name in names:
            (scratch / name).write_text(text)


def failing(code):
    def fail(*_, **__):
        raise OSError(code, os.strerror(code))

    return fail


def test_saving_a_fit_sets_no_signal_handler(em_fit, tmp_path, monkeypatch):
    handlers = []
    monkeypatch.setattr(signal, "signal", lambda *arguments: handlers.append(arguments))
    em_fit.save(tmp_path / "fit.nc")
    assert (tmp_path / "fit.nc").is_file() and not handlers


@pytest.mark.parametrize(("names", "step"), [*(("abc", step) for step in range(1, 6)), ("a", 1)])
def test_an_interruption_while_files_move_leaves_a_whole_set(tmp_path, monkeypatch, names, step):
    move, moved = Path.replace, []

    def interrupted(source, target):
        moved.append(move(source, target))
        if len(moved) == step:
            raise KeyboardInterrupt

    write(tmp_path, "ab", "old")
    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, names, "new")
    assert texts(tmp_path) == {"a": "new" if names == "a" else "old", "b": "old"}


@pytest.mark.parametrize("held", "acde")
def test_a_file_that_is_held_is_named_and_nothing_changes(tmp_path, monkeypatch, held):
    def guarded(source, target):
        if tmp_path / held in (source, target):
            raise OSError(errno.EACCES, "Permission denied", source, None, target)
        source.rename(target)

    write(tmp_path, "acde", "old")
    monkeypatch.setattr(Path, "replace", guarded)
    with pytest.raises(InputError, match=f"Cannot replace {tmp_path / held}: .* Close any program"):
        write(tmp_path, "abc", "new", removing=["d", "e"])
    assert texts(tmp_path) == dict.fromkeys("acde", "old")


def test_files_that_cannot_be_put_back_are_kept(tmp_path, monkeypatch):
    def once(source, target):
        monkeypatch.setattr(Path, "replace", failing(errno.EACCES))
        source.rename(target)

    write(tmp_path, "ab", "old")
    monkeypatch.setattr(Path, "replace", once)
    with pytest.raises(InputError, match="not every file could be put back"):
        write(tmp_path, "ab", "new")
    assert [file.read_text() for file in tmp_path.glob("earlier-files-*/a")] == ["old"]


@pytest.mark.parametrize(("dies_while", "outcome"), [("writing", "old"), ("moving", "new")])
def test_scratch_is_cleared_only_after_its_writer_has_died(tmp_path, dies_while, outcome):
    write(tmp_path, "ab", "old")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], **pipes) as writer:
        writer.stdout.readline()
        write(tmp_path, "c", "other")
        assert len(list(tmp_path.glob(".bayescrowd-*/new/*"))) == 2
        if dies_while == "writing":
            writer.kill()
    write(tmp_path, "c", "other")
    files = {name: text for name, text in texts(tmp_path).items() if "earlier-files" not in name}
    assert files == {"a": outcome, "b": outcome, "c": "other"}


def test_without_locks_a_write_succeeds_and_clears_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(filelock.FileLock, "acquire", failing(errno.ENOLCK))
    with staged(tmp_path) as scratch:
        (scratch / "a").write_text("slow")
        write(tmp_path, "b", "quick")
    assert texts(tmp_path) == {"a": "slow", "b": "quick"}
