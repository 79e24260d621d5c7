# `make help` lists the targets.

PRESET ?= mock
PYTHON ?= python3
SEED ?= $(SEEDS)
export SKY PDF P_MUT SEED GRID

.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: help figures gallery sweep notebooks pairs test bench lab wheel-check install clean

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "  make %-12s %s\n", $$1, $$2}'
	@echo
	@echo '  PRESET=mock|lite|paper  which sky (default: mock)'
	@echo '  SKY=my_sky.yaml         your own maps, built into a folder of their own'
	@echo '  PDF=1                   also write each figure as PDF'
	@echo '  P_MUT="0 0.005 0.01"    the rates of a sweep; or GRID=params/sweep.yaml'
	@echo '  SEED="0 1 2"            the seeds of a sweep'

# The environment: an active conda environment made from environment.yml, or else .venv.

conda_packages = "$$CONDA_PREFIX"/lib/python3*/site-packages/$1-*-info
conda_has = $(shell ls -d $(call conda_packages,$1) 2>/dev/null)
ifneq ($(and $(value CONDA_PREFIX),$(call conda_has,gailc),$(call conda_has,jupytext)),)
BIN := "$$CONDA_PREFIX"/bin
READY :=
else
BIN := .venv/bin
READY := .venv/installed
endif
export PYTHONPATH := $(CURDIR)

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) scripts/check_platform.py
	@echo 'Installing the pinned packages into .venv (a minute or two, once)'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --no-deps -r requirements.lock
	.venv/bin/python -m pip install --quiet --no-deps --no-build-isolation -e .
	@touch $@

install: $(READY) ## only set up the environment

# Figures and sweeps

PARAMS := params/$(PRESET).yaml
ifeq ($(wildcard $(PARAMS)),)
$(error There is no preset "$(PRESET)": $(PARAMS) does not exist)
endif

# A sky file's folder is named for the file, and for its path in case another has that name.
quoted_sky := '$(subst ','\'',$(value SKY))'
own_name = $(shell basename -- $(quoted_sky) | sed 's/\.[^.]*$$//; s/[^A-Za-z0-9_-]/_/g')
own_path = $(shell printf %s $(quoted_sky) | sed 's|^\./||' | cksum | cut -c1-5)
NAME := $(if $(value SKY),own-$(own_name)-$(own_path),$(PRESET))
override SKY := $(value SKY)

BUILD := build/$(NAME)
STEP = $(BIN)/python -m gailc.paper.make $1 $(PARAMS) $(NAME)
figures notebooks sweep: export PYTHONUTF8 = 1

# `prepare` writes papermill's inputs, where they have changed. Then a second Make runs the notebooks
# on every core. Both happen under `make -n` too, which so shows just what is out of date.
EVERY_CORE = $(if $(filter -j% --jobserver%,$(MAKEFLAGS)),,-j$(shell env -u OMP_NUM_THREADS nproc 2>/dev/null || sysctl -n hw.ncpu))

figures: $(READY) ## every figure and table, into figures/<preset>/
	+@! test -x $(BIN)/python || $(call STEP,prepare)
	@$(MAKE) --no-print-directory $(EVERY_CORE) gallery NAME=$(NAME) $(ALSO)

notebooks: ## refresh figures/lite/ and the committed notebooks
	@$(MAKE) --no-print-directory figures PRESET=lite SKY= ALSO=pairs

# The executed notebooks whose names start with these words
executed = $(patsubst notebooks/%.py,$(BUILD)/%.ipynb,$(wildcard $(1:%=notebooks/%*.py)))
SOURCES := $(patsubst notebooks/%.py,build/sources/%.ipynb,$(wildcard notebooks/*.py))
$(SOURCES) $(BUILD)/parameters.yaml: ;

GIVEN = -f $(BUILD)/parameters.yaml
$(BUILD)/instance.ipynb: GIVEN = -p sky $(PRESET)
$(BUILD)/%.ipynb: build/sources/%.ipynb $(BUILD)/parameters.yaml | $(BUILD)/maps.fetched
	$(BIN)/papermill $< $@ $(GIVEN) --engine gailc --log-level ERROR --no-progress-bar --stderr-file -

# These reuse slow results, so they wait for the notebooks that compute them.
$(call executed,06 09 12): | $(call executed,05)
$(call executed,09): | $(call executed,02 04)

$(BUILD)/maps.fetched: $(BUILD)/parameters.yaml
	@$(call STEP,fetch)
	@touch $@

# The study is the longest by far, and compiles the paper's GA. Those that need no GA run beside it.
gallery: $(call executed,04 10 11 03 08 02 05 07 [0-9])
	@$(call STEP,gallery)

pairs: $(call executed,[a-z] [0-9])
	@$(call STEP,pairs)

# A sweep repeats the runs that are older than this file, so `make -B` repeats them all.
build/sweep-$(NAME)/parameters.yaml:
	@mkdir -p $(@D) && touch $@

sweep: $(READY) build/sweep-$(NAME)/parameters.yaml ## one notebook for each mutation rate and seed, then tables and a plot
	@$(BIN)/python -m gailc.paper.make sweep $(PARAMS) sweep-$(NAME)

lab: $(READY) ## open the notebooks in JupyterLab
	$(BIN)/python -m jupyterlab notebooks

test: $(READY) ## ruff, mypy and pytest
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/python -m pytest

wheel-check: $(READY) ## install the wheel into a clean environment, and use it there
	$(BIN)/python scripts/check_wheel.py

bench: $(READY) ## time gailc beside its peers, which it installs, into docs/
	$(BIN)/python -m pip install --quiet --no-build-isolation -c requirements.lock -e '.[peers]'
	$(BIN)/python -m benchmarks $(ONLY)

clean: ## forget the executed notebooks; Monte Carlo checkpoints and figures stay
	@mkdir -p build && find build -mindepth 2 -maxdepth 2 -name '*.ipynb' -delete
