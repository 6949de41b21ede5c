"""A quick start for a process that only runs cached kernels. On one chorale, starting is most of the work.

This relies on numba's internals, so pyproject.toml bounds its version and tests/test_startup.py checks it.
"""

import gc
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

BLAS = "scipy.linalg.cython_blas"
COMPILING = "First run: compiling the analyser. Later runs start at once, if numba can keep its cache."


@contextmanager
def quick_start() -> Iterator[None]:
    """Import the analyser. Inside the block, numba's compiler is set up only if a kernel is not cached."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle threads spin, and a batch has a process a core.
    gc.disable()  # Imports make many objects and no garbage.
    from numba.core import entrypoints, event
    from numba.core.registry import cpu_target
    from numba.core.runtime import rtsys

    import chordpath.batch  # noqa: F401

    gc.freeze()
    gc.enable()

    # Before it reads its cache, numba refreshes all its registries, looks through every installed package for
    # extensions, and imports scipy to probe for BLAS. Cached kernels need only its runtime.
    context = cpu_target.target_context
    context.refresh = partial(rtsys.initialize, context)
    entrypoints._already_initialized = True
    blas = sys.modules.setdefault(BLAS, None)  # type: ignore[arg-type]

    said = mmap.mmap(-1, 1)  # Forked workers share it.

    class FirstCompilation(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if vars(context).pop("refresh", None) and not said[0]:
                said[0] = 1
                print(COMPILING, file=sys.stderr)

        def on_end(self, _: event.Event) -> None:
            pass

    try:
        with event.install_listener("numba:compile", FirstCompilation()):
            yield
    finally:
        vars(context).pop("refresh", None)
        if blas is None:
            del sys.modules[BLAS]
