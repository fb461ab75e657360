import pytest
from conftest import ROOT, TINY, addalib_command

from addalib import AddalibError, Run
from addalib.batch.loading import load_experiment
from addalib.batch.plan import plan


@pytest.mark.parametrize(
    "path", sorted((ROOT / "params").glob("*.yaml")), ids=lambda path: path.stem
)
def test_shipped_experiments_are_valid_by_name(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("amazon", "dslr", "webcam"):
        (tmp_path / "office31" / name).mkdir(parents=True)
    assert load_experiment(path.stem) == load_experiment(path)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        (
            "recipes.adda.adapt.epoch=3",
            r"recipes\.adda\.adapt\.epoch: no such setting \(did you mean epochs",
        ),
        ("recipes.ada.adapt.epochs=3", "the recipes are adda"),
        ("recipes.adda.adapt.epochs=0", r"adapt\.epochs: .*greater than 0"),
        ("recipes.adda.adapt.epochs=yes", r"adapt\.epochs: should be a number"),
        ("recipes.adda.adapt.learning_rate=.nan", r"adapt\.learning_rate"),
        ("recipes.adda.adapt.method=ada", r"adapt\.method: should be one of adda, "),
        (
            "recipes.adda.adapt.confidence=0.5",
            "confidence is for self-training, not for this recipe's method$",
        ),
        ("recipes.adda.pretrain.randomization={invert: 2}", r"randomization\.invert"),
        ("recipes={../up: {}}", r"recipes\.\.\./up"),
        ("domains=[mnist, cifar]", "cifar is not a folder, a file or one of mnist"),
        ("shifts=[[mnist, mnist]]", "shifts: .* is not two of"),
        ("recipes={dann: {}}", r"dann would run adda: .* Add `adapt: \{method: dann\}`"),
        ("recipes={sfa-long: {}}", "sfa-long would run supervised"),
        ("adapt.learning_rate=[0.1, 0.1]", "Is a value listed twice"),
        ("shifts=[]", "shifts: "),
        ("seeds=[1, 1]", "seeds: lists a value twice"),
        ("seeds=[1", "--set seeds is not valid YAML"),
        ("seeds", "expected KEY=VALUE"),
        ("test_images.street=100", "test_images: street"),
        ("compute.device=gpu", r"compute\.device"),
    ],
)
def test_a_bad_setting_is_refused_by_its_key(override, message):
    with pytest.raises(AddalibError, match=message):
        load_experiment("paper", [override])


def test_a_refusal_comes_before_any_work(tmp_path):
    output = addalib_command("run", "demo", "--set", "sedes=[1]", cwd=tmp_path, status=1)
    assert "sedes: no such setting (did you mean seeds?)" in output
    assert "Traceback" not in output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, encoding):
    text = (
        (ROOT / "params/paper.yaml").read_text().replace("0.0001", "1e-4").replace("mnist", "MNIST")
    )
    (tmp_path / "mine.yaml").write_text(text, encoding, newline="\r\n")
    assert load_experiment(tmp_path / "mine.yaml") == load_experiment("paper")


@pytest.mark.parametrize(
    ("text", "message"), [(TINY + "shifts: all", "shifts is given twice"), ("", "should hold")]
)
def test_an_ambiguous_or_empty_file_is_refused(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(AddalibError, match=message):
        load_experiment(tmp_path / "mine.yaml")


def test_a_length_in_epochs_replaces_one_in_steps_in_every_recipe():
    recipes = load_experiment("methods", ["pretrain.epochs=2"]).recipes.values()
    assert {recipe.pretrain.length(1280) for recipe in recipes} == {(10, 20)}


def test_an_override_does_not_leak_through_a_yaml_anchor(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("domains: [usps, mnist]\nrecipes: {a: &same {adapt: {epochs: 2}}, b: *same}")
    recipes = load_experiment(path, ["recipes.a.adapt.epochs=9"]).recipes
    assert (recipes["a"].adapt.epochs, recipes["b"].adapt.epochs) == (9, 2)


@pytest.mark.parametrize(
    ("override", "changed"),
    [
        ("seeds=[1]", "pretrain adapt analysis"),
        ("score_on=held-out", "pretrain adapt analysis"),
        ("recipes.adda.pretrain.randomization={}", "pretrain adapt analysis"),
        ("image.size=20", "pretrain adapt analysis"),
        ("compute.precision=float32", "pretrain adapt analysis"),
        ("compute.threads=2", "pretrain adapt analysis"),
        ("recipes.adda.encoder=lenet-batch-norm", "pretrain adapt analysis"),
        ("recipes.adda.pretrain.learning_rate=0.01", "pretrain adapt analysis"),
        ("recipes.adda.adapt.source_dropout=false", "adapt analysis"),
        ("recipes.adda.scoring=training", "analysis"),
        ("test_images.street=100", "analysis"),
        ("seeds=[0, 1]", ""),
        ("recipes.adda.pretrain.learning_rate=1e-3", ""),
    ],
)
def test_a_setting_renames_just_the_folders_that_it_affects(override, changed):
    jobs = Run.open("demo").job(), Run.open("demo", overrides=(override,)).job()
    stages = "pretrain", "adapt", "analysis"
    differing = [s for s in stages if len({getattr(job, f"{s}_folder") for job in jobs}) == 2]
    assert differing == changed.split()


def test_recipes_share_base_models_and_only_listed_sources_are_pretrained(tmp_path):
    overrides = "shifts=[[street, printed]]", "recipes={a: {}, b: {adapt: {epochs: 2}}}"
    stages = [task.stage for task in plan(Run.open("demo", overrides=overrides), tmp_path)]
    assert [stages.count(stage) for stage in ("pretrain", "adapt", "analysis")] == [1, 2, 2]


@pytest.mark.parametrize(
    "wrong", [{"source": "mnist"}, {"recipe": "best"}, {"seed": 5}, {"seed": "0x"}]
)
def test_a_notebook_parameter_outside_the_experiment_is_refused(wrong):
    with pytest.raises(AddalibError, match=f"{next(iter(wrong))} is .*, but demo has"):
        Run.open("demo").job(**wrong)


def test_a_list_of_values_makes_a_recipe_for_each():
    lists = "adapt.learning_rate=[0.1, 0.01]", "adapt.betas=[[0.5, 0.9], [0.9, 0.9]]"
    recipes = load_experiment("demo", lists).recipes
    assert {(r.adapt.learning_rate, r.adapt.betas[0]) for r in recipes.values()} == {
        *((0.1, 0.5), (0.1, 0.9), (0.01, 0.5), (0.01, 0.9))
    }
    assert [*load_experiment("demo", lists[:1]).recipes] == [
        *("adda-learning_rate-0.1", "adda-learning_rate-0.01")
    ]
    assert [*load_experiment("demo", ["adapt.betas=[0.5, 0.9]"]).recipes] == ["adda"]


def test_paths_in_a_notebook_are_the_projects(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    assert Run.open("demo", "runs/demo").out == Run.open("demo").out == tmp_path / "runs/demo"


@pytest.mark.parametrize(
    ("of_experiment", "of_recipe", "count"),
    [
        ("[[printed, street]]", "all", 6),
        ("[[printed, street]]", "null", 1),
        ("all", "[[printed, street]]", 1),
        ("all", "null", 6),
    ],
)
def test_a_recipes_shifts_replace_the_experiments(of_experiment, of_recipe, count):
    overrides = f"shifts={of_experiment}", f"recipes={{a: {{shifts: {of_recipe}}}}}", "seeds=[0]"
    assert len(Run.open("demo", overrides=overrides).jobs()) == count


def test_every_variant_has_the_papers_protocol_to_compare_with():
    experiment = Run.open("variants").experiment
    assert len(experiment.shifts_of("adda")) == 6
