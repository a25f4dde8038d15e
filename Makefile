# The everyday commands, in front of CMake. Each first installs what it needs and finds missing.
#
#   make run       train the Fashion-MNIST example; DATA=folder names your own copy of the data
#   make run-mojo  set Mojo up, and run an example of each kind
#   make r         install the R package into build/r/library
#   make ocaml     build the OCaml library
#   make test      run every test: test-c under ASan and UBSan, test-python, test-r and so on
#   make torture   run the long form of the tests in docs/promise.md
#   make bench     run the benchmarks
#   make lint      check formatting, lint, types, generated files, layers and the workflow
#   make check     check the public interfaces, Release builds, installation and other platforms
#   make records   add new public names to the records in tests/api
#   make dist      build the packages into dist/; check-dist installs each on a bare Debian
#   make bare      run `make run` on a bare Debian; GOALS=test names other goals
#   make setup     install what all of these need

BUILD_PACKAGES = gcc libc6-dev cmake ninja-build zlib1g-dev libminizip-dev libcjson-dev
DATA_PACKAGES = dataset-fashion-mnist
PYTHON_PACKAGES = python3 python3-dev python3-venv
TEST_PACKAGES = python3 locales libcmocka-dev ocl-icd-libopencl1 pocl-opencl-icd oclgrind openmpi-bin
FUZZ_PACKAGES = clang libclang-rt-dev g++
BENCH_PACKAGES = libopenblas-dev openmpi-bin
LINT_PACKAGES = git clang clang-format clang-tidy shellcheck libcmocka-dev $(BENCH_PACKAGES)
CHECK_PACKAGES = g++ clang pkgconf gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
OCAML_PACKAGES = ocaml ocaml-dune ocaml-findlib libfindlib-ocaml-dev ocp-indent
R_PACKAGES = r-base-dev r-cran-testthat r-cran-lintr

DEBIAN_DATA = /usr/share/datasets/fashion-mnist
DATA = $(DEBIAN_DATA)
PYTHON = .venv/bin/python
IN_VENV = PATH="$(CURDIR)/.venv/bin:$$PATH" PYTHONPATH="$(CURDIR)/bindings/python"
WITH_PYTHON = -DWICK_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/$(PYTHON)"
SANITIZERS = address,undefined
JOBS := $(shell getconf _NPROCESSORS_ONLN)

install = @tools/install-packages $(BUILD_PACKAGES) $(1)
configure = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING $(2) >/dev/null
check_docs = $(IN_VENV) python3 tools/check_docs.py
c_files = git ls-files $(1) ':!*_gen.*'

.PHONY: all run extension mojo run-mojo r ocaml sanitized fuzzer random-calls python-tools setup clean
.PHONY: test test-c test-python test-mojo test-r test-ocaml test-interchange test-tools torture
.PHONY: lint lint-r lint-ocaml check check-api records bench bench-r dist check-dist bare
.NOTPARALLEL:

all:
	$(call install)
	$(call configure,release,-DBUILD_TESTING=OFF)
	cmake --build build/release

run: all
ifeq ($(DATA),$(DEBIAN_DATA))
	$(call install,$(DATA_PACKAGES))
endif
	cmake --build build/release --target fashion_mnist
	build/release/examples/fashion_mnist "$(DATA)" build/fashion_mnist.safetensors

# They share their compiled kernels. Python comes first, since a worker without ASan compiles faster.
test: test-python test-r test-ocaml test-mojo test-interchange test-c test-tools
test-% torture: export WICK_CACHE_DIR = $(CURDIR)/build/sanitized/tests/cache/wick
test-% torture: export POCL_CACHE_DIR = $(CURDIR)/build/sanitized/tests/cache/pocl

sanitized:
	$(call install,$(TEST_PACKAGES))
	$(call configure,sanitized,-DCMAKE_BUILD_TYPE=Debug -DWICK_SANITIZE=$(SANITIZERS))
	cmake --build build/sanitized

test-c: sanitized
	cd build/sanitized && ctest --output-on-failure --no-tests=error --parallel $(JOBS)
	$(check_docs) c 'cc -fsanitize=$(SANITIZERS) -Wall -Wno-unused -Werror example.c -I"$(CURDIR)/include" \
	    -L"$(CURDIR)/build/sanitized" -Wl,-rpath,"$(CURDIR)/build/sanitized" -lwick && ./a.out'

test-python: extension
	$(call install,$(TEST_PACKAGES))
	$(PYTHON) -m pytest --quiet
	$(check_docs) python 'python example.py'

fuzzer: sanitized
	$(call install,$(FUZZ_PACKAGES))
	$(call configure,sanitized)
	cmake --build build/sanitized --target fuzzer

# The random calls also run under TSan, and on the optimised objects that the extension is made of.
random-calls: sanitized extension
	$(call configure,tsan,-DCMAKE_BUILD_TYPE=Debug -DWICK_SANITIZE=thread)
	$(call configure,python,-DBUILD_TESTING=ON)
	for build in tsan python; do cmake --build build/$$build --target torture_calls || exit; done

torture: sanitized fuzzer extension random-calls
	@$(PYTHON) tools/torture.py $(if $(SEED),--seed $(SEED)) $(PARTS)

# Built into bindings/python/wick, so that the package runs from the checkout.
extension: python-tools
	$(call install)
	$(call configure,python,-DBUILD_TESTING=OFF -DWICK_WERROR=ON $(WITH_PYTHON))
	cmake --build build/python --target _C

# Mojo uses the library that is built with the extension, and the Python of .venv.
LIBRARY = $(CURDIR)/build/python/libwick.$(if $(filter Darwin,$(shell uname)),dylib,so)
MOJO = $(IN_VENV) mojo
MOJO_FLAGS = --Werror -I build/mojo -Xlinker "$(LIBRARY)"
MOJO_RUN = $(MOJO) run $(MOJO_FLAGS)
MOJO_BUILD = $(MOJO) build $(MOJO_FLAGS) -Xlinker -rpath -Xlinker "$(CURDIR)/build/python"

mojo: extension .venv/mojo.txt
	cmake --build build/python --target wick
	mkdir -p build/mojo
	$(MOJO) precompile --Werror bindings/mojo/wick -o build/mojo/wick.mojoc

run-mojo: mojo
	$(MOJO_RUN) bindings/mojo/examples/classifier.mojo build/mojo/model.pth
	$(MOJO_RUN) bindings/mojo/examples/through_python.mojo build/mojo/model.pth

test-mojo: run-mojo
	$(call install,$(TEST_PACKAGES))
	$(MOJO_RUN) bindings/mojo/tests/test_wick.mojo
	$(MOJO_RUN) -O1 bindings/mojo/tests/test_misuse.mojo
	$(check_docs) mojo 'mojo run -O0 -I "$(CURDIR)/build/mojo" -Xlinker "$(LIBRARY)" example.mojo'

# `make r` links the static library that is built with the extension. The tests build the package
# from its tarball alone, as users do.
r: extension
	$(call install,$(R_PACKAGES))
	mkdir -p build/r/library
	WICK_BUILD="$(CURDIR)/build/python" R CMD INSTALL --clean --library=build/r/library bindings/r

# Unless the locale is UTF-8, R CMD check wants en_US.UTF-8, which a bare system lacks.
test-r lint-r check-api records: export LC_ALL = C.UTF-8
test-r: extension
	$(call install,$(R_PACKAGES) $(TEST_PACKAGES))
	tools/check-r "$(CURDIR)/$(PYTHON)"
	R_LIBS="$(CURDIR)/build/r/with space/wick.Rcheck" $(check_docs) r 'Rscript example.R'

lint-r:
	$(call install,$(R_PACKAGES) $(LINT_PACKAGES))
	Rscript tools/lint.R
	clang-tidy --quiet $(filter-out %_gen.c,$(wildcard bindings/r/src/*.c)) -- \
	    -Iinclude -DR_NO_REMAP -isystem "$$(Rscript -e 'cat(R.home("include"))')"

bench-r: r
	R_LIBS=build/r/library PYTHONPATH=bindings/python Rscript bench/table_mlp.R $(PYTHON)

.venv/mojo.txt: bindings/mojo/requirements.txt .venv/requirements.txt
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	cp $< $@

ocaml:
	$(call install,$(OCAML_PACKAGES))
	dune build

# These link the C library that is built with the extension, in place of building another.
test-ocaml test-interchange check-api records: export WICK_BUILD = $(CURDIR)/build/python
test-ocaml: export WICK_WORKER = $(CURDIR)/build/python/wick-worker
test-ocaml: extension ocaml
	$(call install,$(TEST_PACKAGES))
	dune runtest --force
	dune exec examples/spirals.exe -- build/spirals.pt
	OCAMLPATH="$(CURDIR)/_build/install/default/lib" $(check_docs) ocaml \
	    'ocamlfind ocamlopt -package wick -linkpkg example.ml && ./a.out'

lint-ocaml:
	$(call install,$(OCAML_PACKAGES) $(LINT_PACKAGES))
	for file in $$($(call c_files,'*.ml' '*.mli')); do ocp-indent $$file | diff -u $$file - || exit; done
	clang-tidy --quiet $(filter-out %_gen.c,$(wildcard bindings/ocaml/stubs/*.c)) -- \
	    -Iinclude -isystem "$$(ocamlc -where)"

test-interchange: mojo r ocaml
	mkdir -p build/interchange
	$(CC) -Wall -Wextra -Werror -Iinclude tests/interchange/model.c -o build/interchange/c \
	    -Lbuild/python -Wl,-rpath,"$(CURDIR)/build/python" -lwick
	$(MOJO_BUILD) -O1 tests/interchange/model.mojo -o build/interchange/mojo
	R_LIBS=build/r/library $(IN_VENV) python -m pytest --quiet tests/interchange

bench: mojo ocaml bench-r
	$(call install,$(BENCH_PACKAGES))
	$(call configure,bench,-DBUILD_TESTING=OFF -DWICK_WERROR=ON -DWICK_BENCHMARKS=ON)
	cmake --build build/bench
	$(MOJO_BUILD) bench/table_mlp.mojo -o build/mojo/table_mlp
	build/bench/bench/bench_matmul
	for script in $(filter-out bench/models.py,$(wildcard bench/*.py)); do PYTHONPATH=bindings/python $(PYTHON) $$script || exit; done

lint: extension .venv/mojo.txt build/actionlint lint-r lint-ocaml
	$(call install,$(LINT_PACKAGES))
	$(call c_files,'*.[ch]') | xargs clang-format --dry-run --Werror
	CC=clang $(call configure,lint,-DWICK_BENCHMARKS=ON $(WITH_PYTHON))
	$(call c_files,'*.c' ':!bindings/ocaml' ':!bindings/r') | xargs -P $(JOBS) -n 4 clang-tidy --quiet -p build/lint
	$(call c_files,'*.mojo') | xargs .venv/bin/mblack --check --quiet --target-version mojo
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	$(PYTHON) tools/generate.py --check
	$(PYTHON) tools/check_layers.py build/python
	git grep -lE '^#!(/bin/sh|/usr/bin/env bash)' | xargs shellcheck
	build/actionlint/bin/actionlint

build/actionlint: | python-tools
	$(PYTHON) -m pip install --quiet --disable-pip-version-check "py-rattler>=0.20"
	$(PYTHON) tools/install_actionlint.py $@

# The public interfaces against their records in tests/api.
check-api records: extension ocaml .venv/mojo.txt
	$(call install,clang $(R_PACKAGES))
	$(IN_VENV) python tools/check_api.py $(if $(filter records,$@),--write $(if $(BREAKING),--breaking))

test-tools: python-tools .venv/mojo.txt
	$(call install,clang $(OCAML_PACKAGES) $(R_PACKAGES))
	$(IN_VENV) python -m pytest --quiet tests/tools

check: python-tools check-api
	$(call install,$(CHECK_PACKAGES))
	for compiler in gcc clang; do \
	    CC=$$compiler $(call configure,$$compiler,-DBUILD_TESTING=OFF -DWICK_WERROR=ON) && \
	    cmake --build build/$$compiler --target all examples && \
	    tools/check-library build/$$compiler || exit; \
	done
	tools/check-install build/gcc
	tools/check-cross $(PYTHON)

# PACKAGES may name some: see packaging/build and packaging/check.
dist: python-tools
	$(call install,git r-base-core)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement packaging/requirements.txt
	PATH="$(CURDIR)/.venv/bin:$$PATH" packaging/build $(PACKAGES)

check-dist:
	packaging/check $(PACKAGES)

GOALS = run
bare:
	rm -rf build/bare && git clone --quiet --no-hardlinks . build/bare
	packaging/bare-debian build/bare 'apt-get install -qq make >/dev/null && make $(GOALS)'

setup: python-tools .venv/mojo.txt
	$(call install,$(DATA_PACKAGES) $(TEST_PACKAGES) $(FUZZ_PACKAGES) $(LINT_PACKAGES) \
	    $(CHECK_PACKAGES) $(OCAML_PACKAGES) $(R_PACKAGES))

# The environment sees the system's packages, so pip fetches only what is missing.
python-tools: .venv/requirements.txt
.venv/requirements.txt: tools/requirements.txt
	$(call install,$(PYTHON_PACKAGES))
	@echo "Installing the Python packages of $< that are missing into .venv"
	python3 -m venv --system-site-packages .venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --requirement $<
	cp $< $@

clean:
	rm -rf build _build
