"""Train the full model's network. Needs torch, from the `train` extra; analysing imports nothing here."""
