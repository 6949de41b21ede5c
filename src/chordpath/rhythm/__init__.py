"""Beats and bar lines for MIDI that lacks them."""
