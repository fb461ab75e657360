"""One job of the batch: execute a notebook, export it, and only then write its stamp."""

import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from addalib import files
from addalib.errors import AddalibError, explain
from addalib.workflow.export import export


def execute(notebook: Path, executed: Path, parameters: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:  # a socket's path must be short

        class Kernels(AsyncKernelManager):
            """On this interpreter, whatever `python3` means to the user, and with no TCP ports."""

            def __init__(self, **options: Any) -> None:
                specs = KernelSpecManager(kernel_dirs=[])
                super().__init__(**options, kernel_spec_manager=specs, transport="ipc")
                self.ip = f"{sockets}/kernel"

        try:
            result = papermill.execute_notebook(
                *(re.sub("[{}]", r"\g<0>\g<0>", str(p)) for p in (notebook, executed)),  # templates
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


def main(plan_file: str, stamp: str) -> None:
    task = next(task for task in json.loads(Path(plan_file).read_bytes()) if task["stamp"] == stamp)
    folder, notebook = Path(task["folder"]), Path(task["notebook"])
    (folder / "error.txt").unlink(missing_ok=True)  # of an earlier try
    os.environ["TQDM_DISABLE"] = "1"  # the terminal shows the progress
    os.environ["PYTHONSAFEPATH"] = "1"  # a user's file in the run folder must not shadow a module
    os.environ.pop("MPLBACKEND", None)  # an inherited one would drop figures made with pyplot
    try:
        execute(notebook, folder / notebook.name, task["parameters"])
        if missing := [product for product in task["products"] if not Path(product).exists()]:
            raise AddalibError(f"The notebook ended without writing {', '.join(missing)}.")
        export(folder / notebook.name, Path(task["html"]))
    except Exception as error:
        known = isinstance(error, AddalibError)
        files.write(
            folder / "error.txt",
            str(error) if known else f"{type(error).__name__}: {explain(error)}",
        )
        raise
    files.write(Path(stamp), "")


if __name__ == "__main__":
    main(*sys.argv[1:])
