"""One job of the batch: execute a notebook, export it, and only then write its stamp."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from addalib import files
from addalib.batch.export import export
from addalib.errors import AddalibError, explain


def execute(notebook: Path, executed: Path, parameters: dict[str, Any], skip: str = "") -> None:
    """Leaves out the cells that have the tag `skip`."""
    content = nbformat.read(notebook, as_version=4)
    content.cells = [cell for cell in content.cells if skip not in cell.metadata.get("tags", ())]
    os.environ["TQDM_DISABLE"] = "1"  # the terminal shows the progress
    os.environ["PYTHONSAFEPATH"] = "1"  # a user's file in the run folder must not shadow a module
    os.environ.pop("MPLBACKEND", None)  # an inherited one would drop figures made with pyplot
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:  # a socket's path must be short

        class Kernels(AsyncKernelManager):
            """On this interpreter, whatever `python3` means to the user, and with no TCP ports."""

            def __init__(self, **options: Any) -> None:
                specs = KernelSpecManager(kernel_dirs=[])
                super().__init__(**options, kernel_spec_manager=specs, transport="ipc")
                self.ip = f"{sockets}/kernel"

            def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
                usual = super().format_kernel_cmd(extra_arguments)
                return [usual[0], "-m", "addalib.batch.warm", *usual[usual.index("-m") + 1 :]]

        try:
            result = papermill.execute_notebook(
                content,
                re.sub("[{}]", r"\g<0>\g<0>", str(executed)),  # papermill reads it as a template
                parameters,
                kernel_name="python3",
                kernel_manager_class=Kernels,
                progress_bar=False,
                request_save_on_cell_execute=False,
                start_timeout=300,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename == "OutOfMemoryError":
                raise AddalibError(
                    "The GPU is out of memory. Run again with fewer --cores, so that fewer jobs "
                    "share it, or with --set compute.device=cpu."
                ) from error
            kind = "" if error.ename == AddalibError.__name__ else f"{error.ename}: "
            raise AddalibError(f"{kind}{error.evalue}") from error
        except DeadKernelError as error:
            raise AddalibError(
                "The kernel died, most often for lack of memory. Run again with fewer --cores."
            ) from error
    # Papermill reports success after Ctrl-C and after sys.exit(0).
    cells = [cell for cell in result.cells if cell.cell_type == "code" and cell.source.strip()]
    if not all(cell.execution_count for cell in cells):
        raise AddalibError("The notebook stopped before its last cell.")


@contextmanager
def _keeping_edits(executed: Path) -> Iterator[None]:
    """An executed notebook opens in JupyterLab, so one that is not as we left it is kept."""
    as_left, ours = executed.with_name(f".{executed.name}.digest"), ""
    with suppress(FileNotFoundError):
        ours = as_left.read_text()
    if executed.exists() and files.digest_files([executed]) != ours:
        files.move(executed, files.backup_beside(executed))
    try:
        yield
    finally:
        files.write(as_left, files.digest_files([executed] * executed.exists()))


def report_from_records(notebook: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        executed = Path(scratch, notebook.name)
        execute(notebook, executed, {"records": str(folder), "write_html": False})
        files.write(folder / "report.html", export(executed), folder / "earlier" / "report.html")


def main(plan_file: str, stamp: str) -> None:
    task = next(task for task in json.loads(Path(plan_file).read_bytes()) if task["stamp"] == stamp)
    folder, notebook = Path(task["folder"]), Path(task["notebook"])
    (folder / "error.txt").unlink(missing_ok=True)  # of an earlier try
    executed, html = folder / notebook.name, Path(task["html"])
    try:
        with _keeping_edits(executed):
            execute(notebook, executed, task["parameters"], task["skip"])
        if missing := [product for product in task["products"] if not Path(product).exists()]:
            raise AddalibError(f"The notebook ended without writing {', '.join(missing)}.")
        backup = Path("earlier", html) if folder.name == "report" else None
        files.write(html, export(executed), backup)
    except Exception as error:
        kind = "" if isinstance(error, AddalibError) else f"{type(error).__name__}: "
        files.write(folder / "error.txt", kind + explain(error))
        raise
    files.write(Path(stamp), "")


if __name__ == "__main__":
    main(*sys.argv[1:])
