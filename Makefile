# Needs Python 3.11+ and make. Every target sets up what else it needs, under .venv/ and .tools/.
UV = scripts/with-uv.sh
BIN = .venv/bin
# The tests start many processes, and each would compile every library anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-long test-heavy test-engines test-local-model test-service test-install test-wine \
	test-pythons test-lowest bench fuzz reference weights test-browser screenshots test-obsidian obsidian

demo: .venv/.ready
	$(BIN)/harnessd demo

test: .venv/.ready
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin harnessd
	$(BIN)/mypy --platform win32 harnessd
	$(BIN)/lint-imports

# The property tests and the state machine, at random and for longer.
test-long: .venv/.ready
	HYPOTHESIS_PROFILE=long $(BIN)/pytest -q -n auto -m hypothesis --timeout 0

# Each of these is a script of that name, which says what it needs. ONLY narrows some of them.
test-heavy test-engines test-local-model test-service test-install test-wine test-pythons test-lowest fuzz: .venv/.ready
	scripts/$@.sh $(ONLY)

# The web page in a real Chromium.
test-browser: .venv/.ready
	scripts/with-chromium.sh $(BIN)/pytest -q -n 2 -m browser -k "$(ONLY)" tests/web

# Retakes the README's picture. With INTO=folder, it takes every page instead: wide and narrow, light and dark.
screenshots: .venv/.ready
	scripts/with-chromium.sh $(BIN)/python scripts/screenshots.py $(INTO)

# The Obsidian plugin: its types, its lint rules, its shipped build, and its tests in a real Chromium.
test-obsidian: .venv/.ready
	scripts/with-chromium.sh scripts/test-obsidian.sh $(ONLY)

# Rebuilds the plugin that the package ships.
obsidian: editors/obsidian/node_modules/.ready
	cd editors/obsidian && node build.mjs ../../harnessd/operations/templates/obsidian

bench: .venv/.ready
	$(BIN)/python -m bench $(ONLY)

# Rewrites the pages and the service files that are made from the code.
reference: .venv/.ready
	$(BIN)/python -m scripts.reference

# Rebuilds the offline engine's word vectors and weights. It downloads a 476 MB encoder, and takes about ten minutes.
weights: .venv/.ready
	$(UV) run -q --no-sync --with-requirements training/teacher-requirements.txt python -m training.teacher
	$(BIN)/python -m training.train

.venv/.ready: pyproject.toml uv.lock
	$(UV) sync -q --frozen --all-extras --group train
	touch $@

editors/obsidian/node_modules/.ready: editors/obsidian/package.json editors/obsidian/package-lock.json
	cd editors/obsidian && npm ci --prefer-offline --loglevel=error
	touch $@
