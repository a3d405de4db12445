"""Bringing the recipe of an earlier format up to date, so that its model scores as it always did."""

from collections.abc import Callable
from typing import Any

Recipe = dict[str, Any]


def migrate(recipe: Recipe, version: int) -> None:
    for step in _STEPS[version - 1 :]:
        step(recipe)


def _from_format_1(recipe: Recipe) -> None:
    """Its heads were aligned rigidly or centred, and their quality was not measured."""
    preprocessing = recipe["preprocessing"]
    if "register" in preprocessing:
        preprocessing["alignment"] = "rigid" if preprocessing.pop("register") else "centre"
    if preprocessing["_target_"] == "monai_ood.transforms.HeadSlices":
        preprocessing["measures"] = {}
    recipe["about"]["image_shape"] = recipe["about"]["input_shape"]


_STEPS: list[Callable[[Recipe], None]] = [_from_format_1]
