# The OOM experiments on a larger grid: snakemake --cores 4 --configfile workflow/configs/oom.yaml -- oom
oom:
  sources:
    - {kind: paper}
    - {kind: clock}
    - {kind: clock, angle: 0.4}
    - {kind: hmm, symbols: 8, dim: 7}
    - {kind: random, symbols: 4, dim: 7}
    - {kind: random, symbols: 27, dim: 7}
    - {kind: random, symbols: 4, dim: 32}
    - {kind: random, symbols: 27, dim: 32}
  lengths: [1000, 10000, 100000]
  seeds: 5
  convergence:
    lengths: [10000, 100000, 1000000, 10000000]
  tracking:
    half_lives: [100, 300, 1000, 3000, 10000]
    seeds: 10
  dimension:
    dims: [2, 4, 8, 16, 24, 32]
    lengths: [1000, 10000, 100000]
    seeds: 5
