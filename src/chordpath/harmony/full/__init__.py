"""The full model: a small network scores the labels, and LDP weighs its scores against each other."""
