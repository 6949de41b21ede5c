"""Compile the inner loops with numba, and keep them on disk where there is a place to.

numba keeps a compiled kernel until the file that defines it changes, and looks at no other file. So a kernel
may use only functions and constants of its own file. Anything else must reach it as an argument.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """A decorator, bare or with options for `numba.njit`. The kernel releases the GIL and is cached."""
    if function is None:
        return partial(compiled, **options)
    kernel = njit(nogil=True, **options)(function)
    # numba finds no folder in a read-only install with no home. Each run then compiles its own kernels.
    with suppress(RuntimeError, AttributeError):  # The latter under NUMBA_DISABLE_JIT.
        kernel.enable_caching()
    return kernel


# For loops that allocate nothing: counting references to their arrays would take a third of their time.
lean = compiled(error_model="numpy", forceinline=True, _nrt=False)
