"""`make data`: build all the folders of public data, or those that are named."""

import sys

from benchmarks.data import home
from benchmarks.data.build import SOURCES, build

folders = list(SOURCES["folders"])
if unknown := set(sys.argv[1:]).difference(folders):
    sys.exit(f"error: {min(unknown)} is not among the public data: choose from {', '.join(folders)}")
sys.exit(1 if build(home(), [name for name in folders if name in (sys.argv[1:] or folders)]) else 0)
