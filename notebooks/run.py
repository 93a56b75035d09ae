"""Run the notebooks with this interpreter: `python notebooks/run.py [--store] [NAME ...]`."""

import argparse
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

HERE = Path(__file__).resolve().parent
CELL_SECONDS = 900
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
SOURCE_LINE = re.compile(r"^source = .*$", re.MULTILINE)


class Refusal(Exception):
    pass


class ThisInterpreter(KernelSpecManager):
    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=[*command, "--log-level=ERROR"], language="python")


def find(name: str) -> Path:
    if Path(name).is_file():
        return Path(name)
    found = [path for path in every_notebook() if path.name.startswith(Path(name).name)]
    if len(found) != 1:
        choices = ", ".join(path.stem for path in every_notebook())
        raise Refusal(f"{name!r} does not name one notebook. Choose from: {choices}.")
    return found[0]


def every_notebook() -> list[Path]:
    return sorted(HERE.glob("*.ipynb"))


def use_labels(notebook: NotebookNode, labels: Path) -> None:
    """Change the one line that a reader would change to bring their own file."""
    line = f"source = {str(labels.resolve())!r}"
    for cell in notebook.cells:
        if cell.cell_type == "code" and SOURCE_LINE.search(cell.source):
            cell.source = SOURCE_LINE.sub(lambda _: line, cell.source, count=1)
            return
    raise Refusal("It has no line `source = ...` for --labels to change.")


def execute(notebook: NotebookNode, folder: str) -> None:
    """Run in a scratch folder, apart from the user's IPython profile and plotting backend."""
    manager = AsyncKernelManager(kernel_spec_manager=ThisInterpreter())
    client = NotebookClient(notebook, manager, timeout=CELL_SECONDS, record_timing=False)
    own = {"IPYTHONDIR": folder, "MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    client.execute(cwd=folder, env=os.environ | own, cleanup_kc=True)


def tidy(notebook: NotebookNode, folder: str) -> None:
    """Keep only what a reader needs, and nothing that belongs to this machine."""
    notebook.metadata = nbformat.from_dict(METADATA)
    places = {folder, sys.prefix, sys.base_prefix, str(HERE.parent), str(Path.home())}
    private = re.compile("|".join(re.escape(place) + r"[/\\]" for place in places))
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        if cell.cell_type != "code":
            continue
        kept: list[NotebookNode] = []
        for output in cell.outputs:
            if output.get("name") == "stdout" and kept and kept[-1].get("name") == "stdout":
                kept[-1].text += output.text
            elif output.get("name") != "stderr":
                kept.append(output)
        cell.outputs = kept
        for output in kept:
            shown = output.get("data", {"text/plain": output.get("text", "")})
            texts = (text for kind, text in shown.items() if kind.startswith("text/"))
            if found := private.search("".join(texts)):
                raise Refusal(f"Cell {cell.execution_count} shows the path {found[0]}. Remove it.")


def run(path: Path, store: bool, labels: Path | None) -> None:
    notebook = nbformat.read(path, as_version=4)
    if labels is not None:
        use_labels(notebook, labels)
    with tempfile.TemporaryDirectory() as folder:
        execute(notebook, folder)
    if store:
        tidy(notebook, folder)
        nbformat.write(notebook, path)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Check that the notebooks run.")
    parser.add_argument("names", nargs="*", help="paths, or how their names begin; by default all")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--store", action="store_true", help="keep the outputs in the notebooks")
    either.add_argument("--labels", type=Path, help="run on this file, not on simulated labels")
    options = parser.parse_args(arguments)
    try:
        paths = [find(name) for name in options.names] or every_notebook()
    except Refusal as refusal:
        parser.error(str(refusal))
    failures = 0
    for path in paths:
        began = time.perf_counter()
        try:
            run(path, options.store, options.labels)
        except (CellExecutionError, CellTimeoutError, DeadKernelError, Refusal) as error:
            failures += 1
            print(f"{path.name} failed.\n{error}", file=sys.stderr)
        else:
            print(f"{path.name} ran in {time.perf_counter() - began:.0f} s.", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
