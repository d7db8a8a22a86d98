# make run TASK=<text or path> [REPO=<path>] [MODEL=<id>]    one task: a branch and a verdict
# make batch SUITE=<folder or data set> [MODEL=<id>]         many tasks, with statistics
# make test                                                  format, lint, types and tests
# make bench [BENCH=<names>]                                 measurements, beside the peers
#
# Each installs what it needs into .venv. Written for the make 3.81 that macOS ships.

# These are the user's text. They reach the program through the environment, never through make's
# expansion or a shell's parser.
override TASK := $(value TASK)
override REPO := $(value REPO)
override MODEL := $(value MODEL)
override SUITE := $(value SUITE)
export TASK REPO MODEL SUITE
MAKEOVERRIDES =

BIN := .venv/bin
JOBS ?= 2

.PHONY: help run batch test bench

help:
	@sed -n '1,4s/^# //p' Makefile

run:
	@test -n "$$TASK" || { echo 'Usage: make run TASK=<text or path> [REPO=<path>] [MODEL=<id>]' >&2; exit 2; }
	@scripts/install.sh run
	@scripts/runner.sh run --no-default-repo $${REPO:+"--repo=$$REPO"} $${MODEL:+"--model=$$MODEL"} -- "$$TASK"

batch:
	@test -n "$$SUITE" || { echo 'Usage: make batch SUITE=<folder or data set> [MODEL=<id>]' >&2; exit 2; }
	@scripts/install.sh run
	@scripts/runner.sh batch $${MODEL:+"--model=$$MODEL"} -- "$$SUITE"

test:
	@scripts/install.sh dev
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	scripts/with-engine.sh $(BIN)/pytest -n $(JOBS) $(TESTS)

bench:
	@scripts/install.sh dev
	scripts/with-engine.sh $(BIN)/python -m benchmarks $(BENCH)
