"""The analyser: frames, scorers, decoding, training and evaluation."""
