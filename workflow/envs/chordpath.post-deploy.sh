#!/usr/bin/env bash
set -euo pipefail
python -m pip install "${CHORDPATH_SOURCE:?set it to a clone, wheel or git URL of chordpath}"
