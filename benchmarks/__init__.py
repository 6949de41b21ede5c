"""Figures measured beside peers and targets. Run `python -m benchmarks [AREA ...]`."""
