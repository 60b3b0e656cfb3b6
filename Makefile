PYTHON ?= python3
BIN = .venv/bin
READY = .venv/.installed
# The report follows a sweep into the folder that `--results DIR` in ARGS names.
RESULTS = $(patsubst --results=%,--results %,$(filter --results=%,$(subst --results ,--results=,$(strip $(ARGS)))))

.PHONY: install demo reproduce leaderboard robustness report test lint bench wheel-check

install: $(READY)

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: SWEEP = --preset quick
reproduce: SWEEP = --preset standard
leaderboard: SWEEP = --preset standard --grid leaderboard
robustness: SWEEP = --preset standard --grid robustness

demo reproduce leaderboard robustness: $(READY)
	$(BIN)/latentbench run $(SWEEP) $(ARGS)
	$(if $(filter --dry-run --help,$(ARGS)),,$(BIN)/latentbench report $(RESULTS))

report: $(READY)
	$(BIN)/latentbench report $(ARGS)

test: $(READY)
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/pytest tests/timing $(ARGS)

wheel-check: $(READY)
	.ci/check-install
