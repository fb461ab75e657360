"""`python -m addalib.batch.warm MODULE ARGUMENTS` runs a module without the wait for its imports.

Those take several seconds a notebook. So a local batch has one server that does them once, and
forks for each job and each kernel. Where there is no server, this is plain `python -m`.
"""

import gc
import json
import os
import runpy
import signal
import socket
import sys
import traceback
from importlib import import_module
from pathlib import Path
from socketserver import ForkingMixIn, StreamRequestHandler, UnixStreamServer
from threading import Thread

ADDRESS = "ADDALIB_WARM_SOCKET"  # names a socket in a folder that only this user can enter
_PRELOADED = """addalib.batch.export addalib.batch.analysis addalib.batch.report addalib.plots
papermill ipykernel.kernelapp seaborn sklearn.manifold matplotlib.backends.backend_pdf
torch._dynamo"""  # which torch's optimisers import
_READ_ON_IMPORT = {
    "TQDM_DISABLE": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # the usual check leaves a fork unable to use CUDA
}


class _Server(ForkingMixIn, UnixStreamServer):
    max_children = request_queue_size = 4096


class _Job(StreamRequestHandler):
    """In the fork, which lives as long as its client does."""

    def handle(self) -> None:
        import torch
        from threadpoolctl import threadpool_limits

        for number, stream in enumerate(socket.recv_fds(self.request, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        sys.argv, folder, environment = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        torch.set_num_threads(threads := int(environment["OMP_NUM_THREADS"]))  # from Snakemake
        threadpool_limits(threads)
        Thread(target=self.end_with_the_client, daemon=True).start()
        try:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        except SystemExit as ending:
            if ending.code:
                return
        self.request.sendall(b"done")  # the server prints any other exception

    def end_with_the_client(self) -> None:
        self.request.recv(1)
        os._exit(1)


def start_server(address: str) -> None:
    """Returns at once. Clients that come before the imports are done wait for them."""
    with _Server(address, _Job) as server:
        if os.fork():
            return
        try:
            os.environ.update(_READ_ON_IMPORT)
            gc.disable()
            for module in _PRELOADED.split():
                import_module(module)
            gc.freeze()  # or a collection would copy every page into each fork
            gc.enable()
            server.serve_forever()
        finally:
            traceback.print_exc()
            os._exit(1)


def main(command: list[str]) -> None:
    if ADDRESS not in os.environ:
        os.execv(sys.executable, [sys.executable, "-P", "-m", *command])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Jupyter sends one before it asks a kernel to end
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ[ADDRESS])
        socket.send_fds(server, [b"."], range(3))
        server.sendall(json.dumps([command, str(Path.cwd()), dict(os.environ)]).encode() + b"\n")
        sys.exit(server.recv(4) != b"done")


if __name__ == "__main__":
    main(sys.argv[1:])
