"""Recipes: JSON files of flags, of which some come with the package."""

from __future__ import annotations

import difflib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hf_mrc.files import read_json_object

_PACKAGE = Path(__file__).parent.parent
# A wheel has them inside the package, and a checkout where the manual's commands name them.
RECIPES = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "examples" / "recipes"


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.json"))


def read_recipe(name: str, known: Sequence[str]) -> dict[str, Any]:
    """The flags of a file or, if there is no such file, of the bundled recipe of that name."""
    path = Path(name)
    if name in recipe_names() and not path.is_file():
        path = RECIPES / f"{name}.json"
    elif not path.exists():
        raise FileNotFoundError(f"There is no recipe {name}. Give a JSON file, or one of {', '.join(recipe_names())}.")
    recipe = read_json_object(path, example='{"max_steps": 100}')
    for flag in recipe.keys() - known:
        close = difflib.get_close_matches(flag, known, n=1)
        advice = f"Did you mean {close[0]}?" if close else "See --help for the arguments."
        raise ValueError(f"{name}: there is no argument {flag!r}. {advice}")
    if isinstance(recipe.get("reader_config"), dict):
        recipe["reader_config"] = json.dumps(recipe["reader_config"])
    return recipe
