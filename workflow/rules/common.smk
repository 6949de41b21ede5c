"""The checked config, and what the rules of every stage share."""

import sys
from pathlib import Path

from chordpath.files import InputError
from chordpath.workflow import session
from chordpath.workflow.config import load
from chordpath.workflow.fingerprints import code, digest

session.find_python_on_path()
try:
    config.update(load(Path("config.yaml"), config))
    session.check_records()
except InputError as error:
    sys.exit(f"error: {error}")

SECTIONS = []  # The parts of the report, in order. Each stage adds its own.


onstart:
    session.lock()
