PYTHON ?= python3
VENV ?= .venv
OLD_VENV ?= .venv-4.57

.PHONY: demo test lint test-4.57

demo: $(VENV)/installed
	$(VENV)/bin/hf-mrc answer --question "Who designed the tower?" \
		--context "The Eiffel Tower opened in 1889. It was designed by Maurice Koechlin and stands in Paris."

test: $(VENV)/installed
	$(VENV)/bin/pytest -q -n 2

lint: $(VENV)/installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

test-4.57: $(OLD_VENV)/installed
	$(OLD_VENV)/bin/pytest -q -n 2 -m integration --ignore tests/test_transformers_common.py

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q -c constraints.txt -e ".[dev]"
	touch $@

$(OLD_VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(OLD_VENV)
	$(OLD_VENV)/bin/pip install -q -c constraints.txt -e ".[test]" transformers==4.57.6
	touch $@
