"""Kernels for papermill. `papermill --engine gailc` finds `Engine` through pyproject.toml."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from papermill.engines import NBClientEngine

from .executed import FINISHED

# Idle OpenMP and BLAS threads go to sleep. By default they spin, on cores that other kernels need.
QUIET_THREADS = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}


@contextmanager
def kernel() -> Iterator[KernelManager]:
    """A kernel of this very Python, which ends with the block."""
    with tempfile.TemporaryDirectory() as scratch:
        # With no folder of kernels, "python3" is this interpreter. Socket files cannot collide as
        # ports do when several kernels start at once.
        manager = KernelManager(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
            transport="ipc",
            ip=os.path.join(scratch, "kernel"),
        )
        plain = ["--InteractiveShell.colors=nocolor"]  # errors may go to a log
        manager.start_kernel(env=QUIET_THREADS | os.environ, extra_arguments=plain)
        try:
            yield manager
        finally:
            manager.shutdown_kernel(now=True)


class Engine(NBClientEngine):
    """papermill's own, on such a kernel, unless it is given a warm one as `km`.

    Bad input gets its message, without a traceback. A notebook that ran to its end is marked so,
    for papermill calls every cell completed even after Ctrl-C.
    """

    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> None:
        with nullcontext(options.pop("km")) if "km" in options else kernel() as manager:
            super().execute_managed_notebook(nb_man, kernel_name, km=manager, **options)
        outputs = [output for cell in nb_man.nb.cells for output in cell.get("outputs", [])]
        errors = {one.ename: one.evalue for one in outputs if one.output_type == "error"}
        if "InputError" in errors:
            sys.exit(f"gailc: error: {errors['InputError']}")
        nb_man.nb.metadata[FINISHED] = not errors
