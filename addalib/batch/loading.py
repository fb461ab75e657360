"""Find, read and validate an experiment file."""

import re
from collections.abc import Hashable, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from addalib.batch.experiment import Experiment, Recipe
from addalib.batch.published import published_experiment
from addalib.batch.shipped import packaged, shipped_file
from addalib.data.catalogue import DOMAINS, locate, name_of
from addalib.errors import AddalibError
from addalib.files import in_project, project_folder
from addalib.methods import METHODS, PRETRAINING_METHODS, method_named
from addalib.settings import VIEWS, Settings

MOST_RECIPES = 1000


def find_experiment(name: str | Path) -> Path:
    for path in (Path(name), project_folder() / name, shipped_file("params", f"{name}.yaml")):
        if path.is_file():
            return path
    if (in_project(name) / "records").is_dir():
        return in_project(name)
    folders = project_folder() / "params", packaged("params")
    known = sorted({path.stem for folder in folders for path in folder.glob("*.yaml")})
    raise AddalibError(f"{name} is neither a file nor one of the experiments {', '.join(known)}.")


def load_experiment(name: str | Path, overrides: Iterable[str] = ()) -> Experiment:
    """A YAML file, a shipped experiment or a published folder. An override is `a.key=YAML`."""
    path = find_experiment(name)
    if path.is_dir():
        return with_overrides(published_experiment(path), overrides, str(name), path)
    values = _parse(path.read_bytes(), str(path))
    if not isinstance(values, dict):
        raise AddalibError(f"{path} should hold settings, such as `domains: [usps, mnist]`.")
    return with_overrides(values, overrides, str(name), path.parent)


def with_overrides(values: dict, overrides: Iterable[str], name: str, folder: Path) -> Experiment:
    """Paths of domains are looked for in `folder`, and then in the project's."""
    values = {"recipes": {"adda": {}}} | values
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise AddalibError(f"--set {override}: expected KEY=VALUE.")
        for keys in _full_keys(key.strip().split("."), values["recipes"]):
            values = _with_value(values, keys, _parse(text, f"--set {key}"))
    if isinstance(values.get("domains"), list | dict):
        values["domains"] = _named_domains(values["domains"], folder)
    modules = (folder / str(values.get("modules") or "")).resolve()
    if isinstance(values["recipes"], dict):
        values["recipes"] = _swept(values["recipes"], modules)
    try:
        experiment = Experiment.model_validate(values, context=modules)
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise AddalibError(f"The experiment {name} is not valid:{problems}") from None
    has_parts = any(recipe.own_parts for recipe in experiment.recipes.values())
    return experiment.model_copy(update={"modules": modules}) if has_parts else experiment


def _swept(recipes: dict, modules: Path) -> dict:
    """A list where a setting takes one value makes a recipe for each value."""
    waiting, done = [*recipes.items()], dict[str, Any]()
    while waiting:
        name, recipe = waiting.pop(0)
        keys, choices = _first_list(recipe, modules)
        for choice in reversed(choices):
            text = re.sub(r"[^A-Za-z0-9.-]+", "_", str(choice)).strip("_")
            waiting.insert(0, (f"{name}-{keys[-1]}-{text}", _with_value(recipe, keys, choice)))
        if len(waiting) + len(done) > MOST_RECIPES:
            raise AddalibError(f"The lists of values make more than {MOST_RECIPES:,} recipes.")
        if not choices and done.setdefault(name, recipe) is not recipe:
            raise AddalibError(f"Two recipes would be called {name}. Is a value listed twice?")
    return done


def _first_list(recipe: Any, modules: Path) -> tuple[list[str], list[Any]]:
    """The settings' own types tell a sweep from a setting that is a list, such as `betas`."""
    try:
        Recipe.model_validate(recipe, context=modules)
    except ValidationError as error:
        for problem in error.errors():
            keys, value = [key for key in problem["loc"] if isinstance(key, str)], recipe
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            listed = isinstance(problem["input"], list) and isinstance(value, list) and value
            if listed and keys[:1] not in ([], ["shifts"]) and problem["type"] != "extra_forbidden":
                return keys, value
    return [], []


def _named_domains(domains: list | dict, folder: Path) -> dict[str, str]:
    named: dict[str, str] = {}
    for key in domains:
        place = locate(str(domains[key] if isinstance(domains, dict) else key), folder)
        name = str(key).lower() if isinstance(domains, dict) else name_of(place)
        own_names = (place, place.partition("_")[0]) if place in DOMAINS else ()  # usps_sharp
        if name in named or (name not in own_names and (name in DOMAINS or place in DOMAINS)):
            raise AddalibError(
                f"domains: {place} cannot be called {name}. Built-in domains keep their names, "
                "and each other needs its own, as in {scans: a/images, photos: b/images}."
            )
        named[name] = place
    return named


def _full_keys(keys: list[str], recipes: Any) -> list[list[str]]:
    """A recipe's own key, such as `adapt.steps`, stands for that key in every recipe."""
    if not isinstance(recipes, dict):
        return [keys]
    if keys[0] == "recipes" and keys[2:] and keys[1] not in recipes:
        # Otherwise a slip in the name would quietly add a whole recipe.
        known = ", ".join(map(str, recipes))
        raise AddalibError(f"--set {'.'.join(keys)}: the recipes are {known}.")
    if keys[0] in Recipe.model_fields.keys() - Experiment.model_fields.keys():
        return [["recipes", name, *keys] for name in recipes]
    if keys[0] == "randomization":
        return [["recipes", name, *view, *keys[1:]] for name in recipes for view in VIEWS]
    return [keys]


class _Loader(yaml.SafeLoader):
    """YAML lets the later of two equal keys win in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.YAMLError(f"{key.value} is given twice\n{key.start_mark}")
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
    if keys == ["epochs"]:  # a length in steps would win over it
        values = values | {"steps": None}
    return values | {keys[0]: _with_value(values.get(keys[0]), keys[1:], value)}


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        kinds = {name: method_named(name).Settings for name in (*METHODS, *PRETRAINING_METHODS)}
        readers = [name for name, kind in kinds.items() if problem["loc"][-1] in kind.model_fields]
        if 0 < len(readers) < len(METHODS) - 1:
            return f"{key} is for {', '.join(readers)}, not for this recipe's method"
        guesses = get_close_matches(str(problem["loc"][-1]), _keys(Settings), n=1)
        misspelt = guesses and guesses[0] != problem["loc"][-1]
        hint = f"(did you mean {guesses[0]}?)" if misspelt else "here"
        return f"{key}: no such setting {hint}"
    if problem["type"] == "missing" or ".py" in message:
        return f"{key}: {message}"
    if problem["type"] == "value_error" and isinstance(problem["input"], dict):  # between keys
        return f"{key}: {message}" if key else message
    return f"{key}: {message}, got {problem['input']!r}"


def _keys(kind: type[Settings]) -> list[str]:
    return [*kind.model_fields, *(key for child in kind.__subclasses__() for key in _keys(child))]
