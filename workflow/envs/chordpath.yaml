# Used only with `--sdm conda`. chordpath.post-deploy.sh then installs chordpath and its libraries.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
