import signal
from pathlib import Path

import pytest

from bayescrowd.files import staged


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
