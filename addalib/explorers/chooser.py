"""Choose a run, recipe, shift and seed, and explore it in four tabs."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import ipywidgets as widgets

from addalib.data.catalogue import shift_title
from addalib.errors import AddalibError
from addalib.experiments import project_folder
from addalib.explorers.confusion import confusion_view
from addalib.explorers.features import features_view
from addalib.explorers.markup import paragraph
from addalib.explorers.sliders import epochs_view, randomization_view
from addalib.explorers.study import Study
from addalib.jobs import MODEL_FILE, Run
from addalib.runfolder import MARKER

_VIEWS = {
    "Confusion": confusion_view,
    "Features": features_view,
    "Epochs": epochs_view,
    "Randomization": randomization_view,
}
_Choices = dict[tuple[str, ...], Callable[[], Study]]  # by recipe, shift and seed


def explore(*runs: str | Path | Study, data: str | Path | None = None) -> widgets.Widget:
    """Run folders, or models in memory as a Study. Those under runs/ are offered too."""
    studies = [run for run in runs if isinstance(run, Study)]
    folders = [Path(run).expanduser() for run in runs if not isinstance(run, Study)]
    folders = [f if f.exists() else project_folder() / f for f in folders]
    for folder in folders:
        if not (folder / MARKER).exists():
            raise AddalibError(f"{folder} is not a run folder.")
    folders += sorted(marker.parent for marker in project_folder().glob(f"runs/*/{MARKER}"))
    options = [("this notebook", cache(partial(_in_memory, study))) for study in studies]
    options += [(f.name, cache(partial(_finished, f, data))) for f in dict.fromkeys(folders)]
    if not options:
        raise AddalibError("There is no run to explore. Run `addalib run demo` first.")
    return _Explorer(options)


class _Explorer(widgets.VBox):
    """A tab is drawn when it is first opened."""

    def __init__(self, runs: Sequence[tuple[str, Callable[[], _Choices]]]) -> None:
        self.run = widgets.Dropdown(options=runs, description="run")
        self.lists = [widgets.Dropdown(description=name) for name in ("recipe", "shift", "seed")]
        self.tabs = widgets.Tab([widgets.VBox() for _ in _VIEWS], titles=[*_VIEWS])
        self.view = cache(lambda load, title: _VIEWS[title](load()))
        self.busy = False
        controls = widgets.HBox([self.run, *self.lists], layout={"flex_flow": "wrap"})
        super().__init__([controls, self.tabs])
        for control in controls.children:
            control.observe(self.refresh, "value")
        self.tabs.observe(self.refresh, "selected_index")
        self.refresh()

    def refresh(self, *_: object) -> None:
        if self.busy:  # refilling a list changes its value
            return
        index, self.busy = self.tabs.selected_index, True
        try:
            content = self.view(self.chosen(), self.tabs.titles[index])
        except AddalibError as error:  # a callback's error would reach only JupyterLab's log
            content = widgets.HTML(paragraph(str(error)))
        finally:
            self.busy = False
        self.tabs.children[index].children = [content]

    def chosen(self) -> Callable[[], Study]:
        """Each list offers what exists, given those before it."""
        choices = self.run.value()
        for level, control in enumerate(self.lists):
            earlier, options = control.value, [*dict.fromkeys(key[level] for key in choices)]
            control.options = options
            control.value = earlier if earlier in options else options[0]
            choices = {key: load for key, load in choices.items() if key[level] == control.value}
        return next(iter(choices.values()))


def _in_memory(study: Study) -> _Choices:
    return {
        ("-", shift_title(study.source.origin.name, study.target.origin.name), "-"): lambda: study
    }


def _finished(folder: Path, data: str | Path | None) -> _Choices:
    """The batch's last experiment, or else the one that the notebooks name the folder after."""
    saved = sorted(folder.glob("workflow/*.yaml"), key=lambda path: path.stat().st_mtime)
    choices: _Choices = {
        (job.recipe, shift_title(job.source, job.target), str(job.seed)): cache(
            partial(Study.of, job)
        )
        for job in Run.open(saved[-1] if saved else folder.name, folder, data).jobs()
        if (job.adapt_folder / MODEL_FILE).exists()
    }
    if not choices:
        raise AddalibError(f"{folder} has no adapted model for its settings and the present data.")
    return choices
