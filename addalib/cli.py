"""The command line. Commands import what they need late, so that `--help` answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from addalib.errors import AddalibError, explain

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
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting, as in 'adapt.steps=500'."),
]


@app.command()
def run(
    experiment: Annotated[str, Argument(help="A YAML file, or a name such as demo or paper.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: runs/EXPERIMENT.")] = None,
    data: Data = None,
    overrides: Overrides = None,
    cores: Annotated[int | None, Option(min=1, metavar="N", help="Default: all.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would run, and why.")] = False,
    profile: Annotated[str | None, Option(help="slurm, or another Snakemake profile.")] = None,
) -> None:
    """Run an experiment's notebooks and write its report. Finished work is kept."""
    from addalib.experiments import load_experiment

    load_experiment(experiment, overrides or ())  # refuse a bad one before the slower imports
    from addalib import runfolder
    from addalib.jobs import Run
    from addalib.workflow import terminal
    from addalib.workflow.batch import what_would_run

    batch = Run.open(experiment, out, data, tuple(overrides or ()))
    if dry_run:
        due = what_would_run(batch)
        print("\n".join(f"{task.label}: {why}" for task, why in due) or "Nothing to do.")
        return
    batch.jobs()  # bad data is refused before the folder is made
    with runfolder.exclusively(batch.out):
        terminal.run_and_tell(batch, cores, profile)


@app.command()
def adapt(
    source: Annotated[str, Argument(help="A folder with a subfolder for each class, or an .npz.")],
    target: Annotated[str, Argument(help="A folder of images, or an .npz. Needs no labels.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the model, predictions and report.")],
    overrides: Overrides = None,
    data: Data = None,
) -> None:
    """Learn the classes of your SOURCE images, and adapt to your TARGET images."""
    from addalib import runfolder
    from addalib.workflow import own_run, terminal

    job = own_run.own_job(source, target, out, data, overrides or ())
    with runfolder.exclusively(job.run.out):
        terminal.run_and_tell(job.run)
        own_run.deliver(job)
    print(f"Model: {out / 'model.safetensors'}\nPredictions: {out / runfolder.PREDICTIONS_FILE}")


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A model.safetensors.")],
    images: Annotated[str, Argument(help="A folder, an image or an .npz.")],
    out: Annotated[Path, Option(metavar="FILE")] = Path("predictions.csv"),
) -> None:
    """Write a saved model's answer for every image."""
    from addalib.prediction import write_predictions

    print(f"Wrote {write_predictions(model, images, out):,} predictions to {out}")


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Copy the notebooks and experiments into DIR, where `addalib run` then prefers them."""
    from addalib import files
    from addalib.experiments import packaged

    for part, pattern in {"notebooks": "*.ipynb", "params": "**/*.yaml"}.items():
        for original in sorted(packaged(part).glob(pattern)):
            copy = folder / part / original.relative_to(packaged(part))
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
    from addalib.reporting.summary import rebuild

    print(rebuild(folder).headline())


@app.command()
def export(notebook: Path, html: Path) -> None:
    """Turn an executed notebook into one HTML file that needs no network."""
    from addalib.workflow.export import export

    export(notebook, html)


def main() -> None:
    try:
        app(prog_name="addalib")
    except (AddalibError, OSError) as error:
        sys.exit(f"Error: {explain(error)}")
