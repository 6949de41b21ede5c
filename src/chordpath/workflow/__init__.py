"""What the Snakemake workflow needs beyond the analyser: config, hashes, shards and stages."""

from pathlib import Path

# The folder of the Snakefile: inside the package in a wheel, else the top of the checkout.
_BUNDLED = Path(__file__).with_name("bundled")
ROOT = _BUNDLED if _BUNDLED.is_dir() else Path(__file__).resolve().parents[3]
