"""Pieces, labels and pitch arithmetic. No input or output."""
