"""Run Snakemake, and end it and its jobs when the command that started it ends in any way.

Even after `kill -9` the system closes our standard input. Jobs write atomically, so they can be
killed outright; a kernel exits by itself when its parent has gone.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from threading import Thread

from addalib.batch import warm

CANCEL_SECONDS = 60


def main(command: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    if address := os.environ.get(warm.ADDRESS):
        warm.start_server(address)
    snakemake = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def stop_when_abandoned() -> None:
        os.read(sys.stdin.fileno(), 1)
        if "--profile" in command:  # only Snakemake can cancel its jobs on a cluster
            snakemake.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                snakemake.wait(CANCEL_SECONDS)
        snakemake.kill()

    Thread(target=stop_when_abandoned, daemon=True).start()
    snakemake.wait()
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1:])
