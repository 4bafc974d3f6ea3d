# What bench/all measures adloop against. It installs this into the folder that -peers names.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - setuptools<80 # vowpalwabbit imports pkg_resources
  - numpy
  - pandas
  - scipy
  - scikit-learn
  - numba
  - lightgbm
  - vowpalwabbit
  - pytorch-cpu
  - python-duckdb
  - fastapi
  - uvicorn
  - uvloop
  - httptools
  - postgresql=18
  - pgvector=0.8
  - sqlite
  - zstd
