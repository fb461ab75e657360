"""What Snakemake is told, here and on a cluster."""

import os
import subprocess
from pathlib import Path

from conftest import ROOT

from addalib.batch import scheduler


def test_only_a_local_run_is_held_to_this_machines_cores(tmp_path):
    (tmp_path / "config.yaml").write_text("retries: 1")
    assert "--cores" in scheduler.snakemake_command(None, None)
    assert "--cores" in scheduler.snakemake_command(None, str(tmp_path))
    assert "--cores" not in scheduler.snakemake_command(None, str(ROOT / "params/slurm"))


def test_a_preempted_job_is_reported_as_cancelled_so_that_it_is_retried(tmp_path, monkeypatch):
    (tmp_path / "squeue").write_text('#!/bin/sh\necho "$1|PREEMPTED"; echo "8|RUNNING"; exit $2')
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    options = {"env": scheduler._environment(tmp_path / "run", "slurm"), "capture_output": True}
    assert subprocess.run(["squeue", "7", "0"], **options).stdout == b"7|CANCELLED\n8|RUNNING\n"
    assert subprocess.run(["squeue", "7", "3"], **options).returncode == 3
    assert Path(options["env"]["PATH"].split(os.pathsep)[0]).is_relative_to(tmp_path / "run")
