# `make install PYTHON=python3.13` chooses the interpreter. Otherwise uv keeps that of .venv, or finds one.
PYTHON ?=
UV_VERSION := 0.14.0
UV := .tools/bin/uv
# More threads, spinning ones, or Ray's low priority would starve the other worker. MALLOC_* is as in Ray's workers.
PYTEST := OMP_NUM_THREADS=1 MALLOC_MMAP_THRESHOLD_=268435456 MALLOC_TRIM_THRESHOLD_=536870912 OMP_WAIT_POLICY=PASSIVE RAY_worker_niceness=0 .venv/bin/pytest -n 2 --dist loadgroup --no-loadscope-reorder
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: install docs demo test test-all test-slow test-long test-cluster quick lint bench

install: $(UV)
	$(UV) sync --locked --inexact --quiet $(if $(PYTHON),--python $(PYTHON))
	@.venv/bin/python -m compileall -q platform feature_store pipelines

$(UV):
	$(or $(PYTHON),python3) -m venv .tools
	.tools/bin/pip install --quiet uv==$(UV_VERSION)

# `make demo STUDY=lung-mil` runs one study. If results/ was deleted, DVC's cache still has it.
demo: install
	@test -d results || test ! -f dvc.lock || .venv/bin/dvc checkout --quiet --allow-missing
	.venv/bin/chordae run --parallel 4 $(STUDY)
	@echo "To use chordae and dvc from this shell: source .venv/bin/activate"

# Every layer, and one whole study.
test: install
	$(PYTEST) -m "not slow"

test-all: test test-slow test-cluster test-long

# The other studies, the browser, kills and simulations.
test-slow: install
	$(PYTEST) -m "slow and not long"

# What CI has no time for.
test-long: install
	$(PYTEST) -m long

# Installs SeaweedFS and PostgreSQL into .tools, and runs two Ray nodes in network namespaces.
test-cluster: install
	.venv/bin/python tests/cluster/launch.py

# Readers, splits, parameters, the store, the statistics and the training loop.
QUICK := tables recordings store study/test_loading.py cohort/test_splitting.py evaluation/test_reference.py training/test_loop.py
quick: install
	$(PYTEST) $(addprefix tests/,$(QUICK))

lint: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: install
	.venv/bin/python docs/generate.py

bench: install
	@for script in benchmarks/*.py; do echo; echo "== $$script"; .venv/bin/python $$script || exit 1; done
