import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bayescrowd import files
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


def test_an_interruption_while_files_move_does_not_mix_old_and_new(tmp_path, monkeypatch):
    move, moved = Path.replace, []

    def interrupted(source, target):
        moved.append(move(source, target))
        if len(moved) == 1:
            raise KeyboardInterrupt

    for name in "abc":
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), staged(tmp_path) as scratch:
        for name in "abc":
            (scratch / name).write_text("new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"] * 3


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("held", "acde")
def test_a_file_that_is_held_is_named_and_nothing_changes(tmp_path, monkeypatch, held, has_links):
    def guarded(act):
        def attempt(*paths, **options):
            if tmp_path / held in paths:
                failing(errno.EACCES)()
            return act(*paths, **options)

        return attempt

    write(tmp_path, "acde", "old")
    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, guarded(getattr(Path, name)))
    if not has_links:
        monkeypatch.setattr(os, "link", failing(errno.EPERM))
    with pytest.raises(InputError, match=f"Cannot replace .*{held}: .* Close any program"):
        write(tmp_path, "abc", "new", removing=["d", "e"])
    assert texts(tmp_path) == dict.fromkeys("acde", "old")


def test_files_that_cannot_be_put_back_are_kept(tmp_path, monkeypatch):
    def once(source, target):
        monkeypatch.setattr(Path, "replace", failing(errno.EACCES))
        source.rename(target)

    write(tmp_path, "ab", "old")
    monkeypatch.setattr(Path, "replace", once)
    with pytest.raises(InputError, match="a could not be put back"):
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
    assert texts(tmp_path) == {"a": outcome, "b": outcome, "c": "other"}


def test_scratch_without_a_lock_is_cleared_once_it_is_old(tmp_path):
    fresh, old, users = (tmp_path / f".bayescrowd-{end}" for end in ("a" * 32, "b" * 32, "notes"))
    for folder in (fresh, old, users):
        folder.mkdir()
    for folder in (old, users):
        os.utime(folder, (0, 0))
    files.clear_abandoned(tmp_path)
    assert set(tmp_path.iterdir()) == {fresh, users}
