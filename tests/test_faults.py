"""What a run survives, with real processes."""

import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from conftest import TINY, addalib_command
from test_training import same_weights

import addalib
from addalib import AddalibError, Run, store
from addalib.batch.stages import pretrain_stage

LONG = TINY.replace(
    "epochs: 1, batch_size: 64", "steps: 1500, batch_size: 2"
)  # an epoch and a half


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def assert_all_end(processes):
    assert not [p for p in psutil.wait_procs(processes, 10)[1] if p.status() != "zombie"]


def test_after_ctrl_c_and_kill_9_a_run_carries_on_to_the_same_model(tmp_path, monkeypatch):
    (tmp_path / "tiny.yaml").write_text(LONG)
    job = Run.open(tmp_path / "tiny.yaml", tmp_path / "runs/tiny").job()
    checkpoint, saved = job.pretrain_folder / "checkpoint.safetensors", 0
    for ending in (signal.SIGINT, signal.SIGKILL):
        process = psutil.Popen(
            [sys.executable, "-m", "addalib", "run", "tiny.yaml"],
            cwd=tmp_path,
            env=os.environ | {"ADDALIB_CHECKPOINT_SECONDS": "0.1"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # if we run under `&`
        )
        wait_for(lambda earlier=saved: checkpoint.exists() and checkpoint.stat().st_mtime > earlier)
        family = process.children(recursive=True)
        assert any("ipykernel" in " ".join(child.cmdline()) for child in family)
        process.send_signal(ending)
        assert process.wait(60) != 0
        assert_all_end(family)
        assert not list(tmp_path.glob("runs/tiny/**/*.done"))
        saved = checkpoint.stat().st_mtime if checkpoint.exists() else 0

    steps = []
    monkeypatch.setattr(store.FolderCheckpoints, "offer", lambda *_: steps.append(1))
    resumed = pretrain_stage(job)
    unbroken = addalib.pretrain(job.run.domain("printed").train, job.settings.pretrain)
    assert len(steps) < 1500
    assert same_weights(resumed, unbroken)
    assert resumed.history.rows[1]["classifier_loss"] == unbroken.history.rows[1]["classifier_loss"]


def test_a_diverged_job_stops_no_other_and_the_last_good_report_stays(project):
    base = "pretrain: {epochs: 1, batch_size: 64}"
    recipes = (
        f"recipes={{bad: {{{base}, adapt: {{steps: 40, learning_rate: 1e30}}}},"
        f" good: {{{base}, adapt: {{steps: 2}}}}}}"
    )
    report = (project / "runs/tiny/report.html").read_bytes()
    output = addalib_command("run", "tiny.yaml", "--set", recipes, cwd=project, status=1)
    assert "Lower adapt.learning_rate" in output
    out = project / "runs/tiny"
    assert list(out.glob("analysis/good-*/record.json"))
    assert "is still the report of an earlier run" in output
    assert (out / "report.html").read_bytes() == report


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-9] + b"\xff" * 9])
def test_a_damaged_checkpoint_is_named_with_the_next_step(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(store, "CHECKPOINT_SECONDS", 0)
    split, checkpoints = addalib.load_domain("printed").train, store.FolderCheckpoints(tmp_path)
    addalib.pretrain(split, addalib.Pretrain(steps=2), checkpoints=checkpoints)
    checkpoints.path.write_bytes(damage(checkpoints.path.read_bytes()))
    with pytest.raises(AddalibError, match=r"checkpoint\.safetensors is damaged.*delete it"):
        addalib.pretrain(split, addalib.Pretrain(steps=2), checkpoints=checkpoints)


def on_a_small_disk(folder, options, *arguments):
    """Run with `folder/disk` as a file system that only this command sees."""
    (folder / "disk").mkdir()
    mount = [
        "unshare",
        "-rm",
        "sh",
        "-ec",
        f'mount -t tmpfs -o {options} none disk; exec "$@"',
        "-",
    ]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], cwd=folder).returncode:
        pytest.skip("this system does not let a process mount a file system of its own")
    command = [*mount, sys.executable, "-m", "addalib", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def test_a_full_disk_is_named(tmp_path):
    (tmp_path / "tiny.yaml").write_text(TINY)
    assert "is full. Free some space" in on_a_small_disk(
        tmp_path, "size=1m", "run", "tiny.yaml", "--out", "disk/run"
    )


def test_a_read_only_data_folder_is_named(tmp_path):
    message = on_a_small_disk(tmp_path, "ro", "run", "paper", "--data", "disk")
    assert "is read-only. Choose another --data" in message


def test_loading_a_pickle_runs_none_of_its_code(tmp_path):
    (tmp_path / "model.safetensors").write_text(f"cos\nmkdir\n(V{tmp_path / 'ran'}\ntR.")
    with pytest.raises(AddalibError, match="not written by addalib"):
        addalib.load_model(tmp_path / "model.safetensors")
    assert not (tmp_path / "ran").exists()
