"""Find, read and validate an experiment file."""

from collections.abc import Hashable, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from addalib.errors import AddalibError
from addalib.settings import Experiment, Settings

_PACKAGE = Path(__file__).parent


def project_folder() -> Path:
    """The working folder, or its parent in JupyterLab, which starts kernels in notebooks/."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" else here


def packaged(folder: str) -> Path:
    """`notebooks` or `params`: inside an installed package, beside it in a checkout."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def shipped_file(folder: str, name: str) -> Path:
    """The project's own copy of a notebook or an experiment goes before the packaged one."""
    own = project_folder() / folder / name
    return own if own.is_file() else packaged(folder) / name


def find_experiment(name: str | Path) -> Path:
    for path in (Path(name), project_folder() / name, shipped_file("params", f"{name}.yaml")):
        if path.is_file():
            return path
    folders = project_folder() / "params", packaged("params")
    known = sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})
    raise AddalibError(f"{name} is neither a file nor one of the experiments {', '.join(known)}.")


def load_experiment(name: str | Path, overrides: Iterable[str] = ()) -> Experiment:
    """`name` is a YAML file or a shipped experiment. An override is `dotted.key=YAML value`."""
    path = find_experiment(name)
    values = _parse(path.read_bytes(), str(path))
    if not isinstance(values, dict):
        raise AddalibError(f"{path} should hold settings, such as `domains: [usps, mnist]`.")
    values.setdefault("recipes", {"adda": {}})
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise AddalibError(f"--set {override}: expected KEY=VALUE.")
        keys = key.strip().split(".")
        known = values["recipes"]
        if keys[0] == "recipes" and keys[2:] and isinstance(known, dict) and keys[1] not in known:
            # Otherwise a slip in the name would quietly add a whole recipe.
            raise AddalibError(f"--set {key}: the recipes are {', '.join(map(str, known))}.")
        values = _with_value(values, keys, _parse(text, f"--set {key}"))
    try:
        return Experiment.model_validate(values)
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise AddalibError(f"The experiment {name} is not valid:{problems}") from None


class _Loader(yaml.SafeLoader):
    """YAML lets the later of two equal keys win in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is given twice", key.start_mark
                )
        return super().construct_mapping(node, deep)


def _parse(content: bytes | str, where: str) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.YAMLError as error:
        raise AddalibError(f"{where} is not valid YAML: {error}") from None


def _with_value(values: Any, keys: list[str], value: Any) -> Any:
    """A changed copy: YAML anchors make recipes share their parts."""
    if not keys:
        return value
    values = values if isinstance(values, dict) else {}
    return values | {keys[0]: _with_value(values.get(keys[0]), keys[1:], value)}


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        guesses = get_close_matches(str(problem["loc"][-1]), _keys(Settings), n=1)
        misspelt = guesses and guesses[0] != problem["loc"][-1]
        return f"{key}: no such setting" + (
            f" (did you mean {guesses[0]}?)" if misspelt else " here"
        )
    if problem["type"] == "missing":
        return f"{key}: {message}"
    if problem["type"] == "value_error" and isinstance(problem["input"], dict):  # between keys
        return f"{key}: {message}" if key else message
    return f"{key}: {message}, got {problem['input']!r}"


def _keys(kind: type[Settings]) -> list[str]:
    return [*kind.model_fields, *(key for child in kind.__subclasses__() for key in _keys(child))]
