PYTHON ?= python3
VENV ?= .venv
OLD_VENV ?= .venv-lowest

.PHONY: demo test lint test-gpu test-lowest

demo: $(VENV)/installed
	$(VENV)/bin/hf-mrc answer --question "Who designed the tower?" \
		--context "The Eiffel Tower opened in 1889. It was designed by Maurice Koechlin and stands in Paris."

test: $(VENV)/installed
	$(VENV)/bin/pytest -q -n 2 --dist worksteal

test-gpu: $(VENV)/installed
	$(VENV)/bin/pytest -q -m gpu tests/test_devices.py

lint: $(VENV)/installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

test-lowest: $(OLD_VENV)/installed
	$(OLD_VENV)/bin/pytest -q -n 2 --dist worksteal -m integration --ignore tests/reader/test_transformers_common.py

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q -c constraints.txt -e ".[dev]"
	touch $@

# Each dependency at its lower bound, but for PyTorch, which constraints.txt pins.
$(OLD_VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(OLD_VENV)
	sed -nE '/"torch>=/d; s/^  "([a-z0-9-]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml > $(OLD_VENV)/lowest.txt
	$(OLD_VENV)/bin/pip install -q -c constraints.txt -c $(OLD_VENV)/lowest.txt -e ".[test]"
	touch $@
