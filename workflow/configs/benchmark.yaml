# Rebuilds the shipped models and their scores: `make models`. They appear in results/benchmark/results/models.
# The data is dilemmadata (Hentschel, Karystinaios and the corpora's annotators; CC BY-NC-SA 4.0).
# For a copy on disk, put `folder: PATH` in place of each `git` and `commit`.
version: 1

corpora:
  - name: an  # AugmentedNet's own split: the network is fitted on training, and LDP runs on validation.
    layout: dilemmadata
    include: [AN]
    git: https://github.com/johentsch/dilemmadata
    commit: e32ce537763b5995874bb257ba27bab79ca64e14
  - name: dlc  # For the scorer, but for a twelfth to test on, 4% for LDP, and any music of a held-out piece.
    layout: dilemmadata
    include: [DLC]
    git: https://github.com/johentsch/dilemmadata
    commit: e32ce537763b5995874bb257ba27bab79ca64e14

split:
  test: 0.08333333333333333
  validation: 0.04
  seed: 0

train:
  pieces: an
  search: exact
  directions: conjugate
  rounds: 4
  restarts: 2

full:
  fit_scorer: true
  epochs: 32
  favour: ["an/*"]
  loss: numeral

oom:
  enabled: false
