# Rebuilds the shipped models and their scores: `make models`. They appear in results/benchmark/results/models.
# docs/model-card.md credits the data and gives its licences.
version: 1

corpora:
  - name: an  # AugmentedNet's own split. Its training chorales are among those below.
    layout: dilemmadata
    folder: data/corpora/dilemmadata
    include: [AN]
    exclude: ["AN/training/wir-bach-chorales-*"]
  - name: dlc  # Split by hash.
    layout: dilemmadata
    folder: data/corpora/dilemmadata
    include: [DLC]
  - name: chorales
    folder: data/corpora/chorales
    validation: ["*3"]
    test: ["*0", "*5"]
  - name: pop
    layout: pop909
    folder: data/corpora/pop909-cl
  - name: asap
    layout: asap
    folder: data/corpora/asap
  - name: default_run  # The default run's test pieces, so that their music is left out of the others.
    music21: [bach/005, bach/010, bach/015, bach/020, monteverdi/3-5, monteverdi/3-15, monteverdi/4-10, monteverdi/5-5]
    test: ["*"]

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
  epochs: 17
  exercises: 17000
  styles: {chorale: [chorales], pop: [pop]}
  weights: {chorales: 3, asap: 0.5}
  favour: [an, "asap/*/Bach-*", "asap/*/Beethoven-Piano_Sonatas-*-1[-_]*"]  # All with AN's labels.
  loss: numeral

oom:
  enabled: false

rhythm:
  corpus: asap
