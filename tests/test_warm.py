"""Forks of the batch's server stand in for new processes."""

import os
import signal
import subprocess
import sys
import tempfile

import psutil
import pytest

from addalib.batch import warm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the server")
COMMAND = [sys.executable, "-m", "addalib.batch.warm", "timeit", "-n1", "-r1"]


@pytest.fixture(scope="module")
def environment():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        code = f"from addalib.batch import warm; warm.start_server('{folder}/warm')"
        starter = subprocess.Popen([sys.executable, "-c", code], process_group=0)
        starter.wait()
        yield os.environ | {warm.ADDRESS: f"{folder}/warm", "OMP_NUM_THREADS": "3"}
        os.killpg(starter.pid, signal.SIGKILL)


def test_a_fork_has_the_imports_and_the_clients_folder_threads_and_output(environment, tmp_path):
    code = "import os, sys; print(sys.modules['torch'].get_num_threads(), os.getcwd(), flush=True)"
    said = subprocess.check_output([*COMMAND, code], env=environment, cwd=tmp_path, text=True)
    assert said.splitlines()[0] == f"3 {tmp_path}"


@pytest.mark.parametrize("code", ["1 / 0", "import os; os.kill(os.getpid(), 9)"])
def test_a_fork_that_fails_or_dies_fails_its_client(environment, code):
    assert subprocess.run([*COMMAND, code], env=environment, capture_output=True).returncode == 1


def test_a_fork_ends_with_its_client(environment):
    code = "import os, time; print(os.getpid(), flush=True); time.sleep(100)"
    with subprocess.Popen([*COMMAND, code], env=environment, stdout=subprocess.PIPE) as client:
        fork = psutil.Process(int(client.stdout.readline()))
        client.kill()
    assert not psutil.wait_procs([fork], 10)[1]
