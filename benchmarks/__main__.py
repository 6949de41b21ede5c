"""Print every figure as a Markdown table for each area. Exits with 1 if a target is missed."""

import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.figures import where_present

areas = sys.argv[1:] or [m.name for m in pkgutil.iter_modules(benchmarks.__path__) if m.name != "__main__"]
missed = 0
for area in areas:
    module = importlib.import_module(f"benchmarks.{area}")
    if hasattr(module, "run"):
        print(f"\n## {area}\n\n| Figure | Value | Target | Measured |\n|---|---|---|---|", flush=True)
        for figure in where_present(module.run()):
            print(figure, flush=True)
            missed += not figure.met
sys.exit(1 if missed else 0)
