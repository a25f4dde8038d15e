name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --init --shm-size 1g
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: C
        run: make all test-c
      - name: Python, on the CPU and in one process
        run: |
          make extension
          .venv/bin/python -m pytest --quiet -k 'not (opencl or mps or device or distributed)'
      - name: R
        run: |
          make r
          R_LIBS=build/r/library Rscript examples/iris.R
      - name: OCaml
        run: |
          make ocaml
          dune exec examples/spirals.exe -- build/spirals.pt
      - name: Each device against the CPU
        run: build/release/wick doctor
