version: 1

corpora:
  - music21: [bach, monteverdi]
    validation: [bach/003, bach/013, monteverdi/3-7, monteverdi/4-13]
    test: [bach/005, bach/010, bach/015, bach/020, monteverdi/3-5, monteverdi/3-15, monteverdi/4-10, monteverdi/5-5]

split:
  test: 0.2
  validation: 0.1
  folds: 0
  keep_duplicates: false
  seed: 0

train:
  pieces: "*"
  level: beat
  labels: triads
  loss: symmetric_difference
  search: beam
  directions: coordinate
  rounds: 10
  restarts: 2
  seed: 0

sweep: {}

full:
  enabled: true
  model: full
  loss: numeral
  seed: 0
  fit_scorer: false
  epochs: 20
  favour: ["*/bach/*"]

analyze:
  folder: null
  model: full
  level: null
  formats: [tsv]

oom:
  enabled: true
  sources:
    - {kind: paper}
    - {kind: clock}
    - {kind: hmm, symbols: 6, dim: 4}
    - {kind: random, symbols: 4, dim: 7}
  learners: [best, spectral, counting, baum_welch, ngram]
  lengths: [1000, 5000, 25000]
  seeds: 3
  convergence:
    lengths: [1000, 10000, 100000, 1000000]
    seeds: 9
  tracking:
    length: 25000
    half_lives: [300, 3000]
    seeds: 3
  dimension:
    symbols: 6
    dims: [2, 4, 8, 12]
    lengths: [1000, 5000, 25000]
    seeds: 3
  collections: 12

mazurkas:
  enabled: false
  training_pieces: 11
  methods: [exact, beam, block]
  seed: 0

shard_size: 100
