"""The command line. Commands import what they need late, so that `--help` answers at once."""

import csv
import os
import sys
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from addalib.errors import AddalibError

if TYPE_CHECKING:
    from rich.console import Console

app = typer.Typer(
    help="Adversarial Discriminative Domain Adaptation on digits, as notebooks and a report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Data = Annotated[
    Path | None,
    Option(metavar="DIR", help="The data sets. Default: $ADDALIB_DATA, then your cache folder."),
]


@app.command()
def run(
    experiment: Annotated[str, Argument(help="A YAML file, or a name such as demo or paper.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/EXPERIMENT.")] = None,
    data: Data = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, as in 'seeds=[7]'."),
    ] = None,
    cores: Annotated[int | None, Option(min=1, metavar="N", help="Default: all.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would run, and why.")] = False,
    profile: Annotated[str | None, Option(help="A Snakemake profile: a folder or a name.")] = None,
) -> None:
    """Run an experiment's notebooks and write its report. Finished work is kept."""
    from addalib.experiments import load_experiment

    load_experiment(experiment, overrides or ())  # refuse a bad one before the slower imports
    from addalib.jobs import Run
    from addalib.workflow.batch import run_batch, what_would_run

    batch, console = Run.open(experiment, out, data, tuple(overrides or ())), _console()
    if dry_run:
        due = what_would_run(batch)
        console.print("\n".join(f"{task.label}: {why}" for task, why in due) or "Nothing to do.")
        return
    if profile and Path(profile).exists():
        profile = str(Path(profile).resolve())  # Snakemake starts in the run folder
    try:
        if not run_batch(batch, cores or _usable_cores(), console, profile):
            console.print("Nothing to do.")
    except KeyboardInterrupt:
        console.print("Stopped. The same command carries on from here.")
        raise
    _print_results(batch.out / "results.csv", console)
    console.print(f"Report: {batch.out / 'report.html'}")


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Copy the notebooks and experiments into DIR, where `addalib run` then prefers them."""
    from addalib import files
    from addalib.experiments import packaged

    for part, pattern in {"notebooks": "*.ipynb", "params": "*.yaml"}.items():
        for original in sorted(packaged(part).glob(pattern)):
            copy = folder / part / original.name
            print(f"{'kept your' if copy.exists() else 'wrote'} {copy}")
            if not copy.exists():
                files.write(copy, original.read_bytes())


@app.command("data")
def fetch_data(data: Data = None) -> None:
    """Download MNIST, USPS and SVHN where they are missing, and check them."""
    from addalib.data.cache import data_folder, prepare
    from addalib.data.catalogue import FILES, title
    from addalib.settings import ImageFormat

    print(f"Data folder: {data_folder(data)}")
    failures = []
    for name in FILES:
        try:
            origin = prepare(name, data, ImageFormat())[1]
        except AddalibError as error:  # one host may be down while the others answer
            failures.append(str(error))
            continue
        print(
            f"{title(name)}: {origin.n_train:,} training and {origin.n_test:,} test images, "
            f"fingerprint {origin.fingerprint}, {origin.standing}"
        )
    if failures:
        raise AddalibError("\n".join(failures))


@app.command()
def tables(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Rebuild the tables, verdicts and curves in DIR from DIR/records alone."""
    from addalib.summary import rebuild

    print(rebuild(folder).headline())


@app.command()
def export(notebook: Path, html: Path) -> None:
    """Turn an executed notebook into one HTML file that needs no network."""
    from addalib.export import export

    export(notebook, html)


def main() -> None:
    try:
        app(prog_name="addalib")
    except (AddalibError, OSError) as error:
        sys.exit(f"Error: {error}")


def _console() -> "Console":
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)  # paths stay text


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _print_results(results: Path, console: "Console") -> None:
    from rich.table import Table

    from addalib.data.catalogue import shift_title

    shifts: dict[tuple[str, str], list[dict[str, str]]] = {}
    for row in csv.DictReader(results.read_text("utf-8").splitlines()):
        shifts.setdefault((row["recipe"], shift_title(row["source"], row["target"])), []).append(
            row
        )
    columns = {"in_domain": "In-domain", "baseline": "Baseline"}
    columns |= {"adapted_target": "Adapted: target", "adapted_source": "Adapted: source"}
    table = Table("Recipe", "Shift", "Seeds", *columns.values(), box=None, padding=(0, 1, 0, 0))
    for names, seeds in shifts.items():
        means = (f"{mean(float(row[column]) for row in seeds):.3f}" for column in columns)
        table.add_row(*names, str(len(seeds)), *means)
    console.width = max(console.width, 140)  # wrap in a narrow terminal rather than cut names
    console.print("", table, "", sep="")
