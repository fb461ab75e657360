"""Records as one tidy data frame: a row for each recipe, shift and seed."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from addalib.errors import AddalibError
from addalib.files import in_project
from addalib.study import paper
from addalib.study.findings import findings
from addalib.study.readings import late_discriminator_accuracy
from addalib.study.records import Record, in_order, recorded
from addalib.study.statistics import paired_interval

_PANELS = ("in_domain", *paper.COLUMNS)


def load_results(*folders: str | Path) -> pd.DataFrame:
    """From run folders, or folders of records such as figures/paper. `run` tells them apart."""
    frames = [results(read_folder(folder)).assign(run=str(folder)) for folder in folders]
    return pd.concat(frames, ignore_index=True)


def read_folder(folder: str | Path) -> list[Record]:
    path = in_project(folder)
    if not (records := recorded(path)):
        raise AddalibError(f"There are no records in {path / 'records'}.")
    return in_order(records)


def results(records: Iterable[Record]) -> pd.DataFrame:
    """What needs labels of the target is NaN without them. docs/running.md names the columns."""
    return pd.DataFrame(map(_row, records))


def _row(record: Record) -> dict[str, Any]:
    def of_panels(measure: str, suffix: str, names: Iterable[str] = _PANELS) -> dict[str, float]:
        return {name + suffix: getattr(record.panel(name), measure, float("nan")) for name in names}

    row = {
        "recipe": record.recipe,
        "source": record.source.name,
        "target": record.target.name,
        "seed": record.seed,
        **of_panels("accuracy", ""),
        **of_panels("balanced_accuracy", "_balanced", (*paper.COLUMNS, "in_domain")),
        "n_source_test": record.in_domain.size,
        "n_target_test": record.target_size,
        **record.model_dump(include={"pretrain_seconds", "adapt_seconds"}),
        "statistics_per_domain": record.statistics_per_domain,
        "job": record.job,
        "advice": "\n".join(findings(record)),
        "delivered": record.verdict and record.verdict.delivered,
        "shift": record.title,
        "method": record.methods["adapt"],
        "revision": record.revisions["adapt"],
        **of_panels("mean_purity", "_purity"),
        **of_panels("floor", "_floor", ("in_domain", "baseline")),
        **of_panels("relabelled_accuracy", "_relabelled", ("adapted_target",)),
        **record.model_dump(include={"distance_before", "distance_after"}),
        **{name: record.curve(name)[-1] for name in ("entropy", "spread", "drift")},
        "discriminator_accuracy": late_discriminator_accuracy(record.adapt_curves),
    }
    numbers = {
        "gain": record.labelled and record.gain,
        "gain_margin": paired_interval(record.fixed, record.broken, record.target_size)[1],
        "last_accuracy": record.curve("target_accuracy")[-1],
        **dict(zip(("selected_epoch", "selected_accuracy"), record.selected, strict=True)),
        **dict(zip(("oracle_epoch", "oracle_accuracy"), record.oracle, strict=True)),
        **{f"sides_before_{name}": value for name, value in record.attention_before},
        **{f"sides_after_{name}": value for name, value in record.attention_after},
    }
    known = numbers if record.labelled else dict.fromkeys(numbers)
    published = {"paper_in_domain": paper.TABLE_1.get(record.source.name)}
    for authors, table in {"paper": paper.TABLE_2, "tzeng": paper.TZENG}.items():
        published |= {f"{authors}_{c}": table.get(record.shift, {}).get(c) for c in paper.COLUMNS}
    return row | {k: float("nan") if v is None else v for k, v in (known | published).items()}
