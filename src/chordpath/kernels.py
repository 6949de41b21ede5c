"""What runs as machine code: inner loops, which numba compiles and keeps on disk, and ONNX networks.

numba keeps a compiled kernel until the file that defines it changes, and looks at no other file. So a kernel
may use only functions and constants of its own file. Anything else must reach it as an argument.

The kernels that `chordpath analyze` runs are all `lean`. Loading one that makes an array imports numba's
implementation of numpy, which is a fifteenth of the time for one chorale.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from numba import njit

from chordpath.files import InputError

# Or onnxruntime would report its use to Microsoft, from a thread that makes forking unsafe.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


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


def onnx_session(network: bytes, *, optimised: bool = True) -> Any:
    """A network that is ready to run. Optimising takes 20 ms, and saves a fifth of each run."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Pieces run side by side instead, and a forked worker keeps working.
    options.enable_mem_pattern = False  # It plans memory for one length, and each piece has another.
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no other base.
        raise InputError("the model's network is damaged") from error
