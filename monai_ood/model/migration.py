"""Bringing a model of an earlier format up to date, so that it scores as it always did."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from monai_ood.transforms.bit_depth import white_above

Recipe = dict[str, Any]
States = dict[str, Tensor]


def migrate(recipe: Recipe, states: States, version: int) -> None:
    """Both are changed in place."""
    for step in _STEPS[version - 1 :]:
        step(recipe, states)


def _from_format_1(recipe: Recipe, states: States) -> None:
    about = recipe.pop("about")
    recipe.update(_by_name(recipe), about=about | {"image_shape": about["input_shape"]})
    preprocessing = recipe["preprocessing"]
    if "register" in preprocessing:
        preprocessing["alignment"] = "rigid" if preprocessing.pop("register") else "centre"
    if preprocessing.get("part") == "HeadSlices":
        preprocessing["measures"] = {}
    if preprocessing.get("part") == "Cells":
        recipe["aggregation"] = {"part": "CellCounts"}
    elif "streamer" in recipe:
        recipe["aggregation"] = recipe.pop("streamer") | {"part": "StrongestBlock"}
    else:
        recipe["aggregation"] = {"part": "Aggregation"}
    recipe["statistics"] = recipe.pop("inferer")
    for key in list(states):
        for old, new in (("/inferer", "/statistics"), ("/streamer", "/aggregation")):
            if key.startswith(old):
                states[new + key.removeprefix(old)] = states.pop(key)


def _from_format_2(recipe: Recipe, states: States) -> None:
    states["/calibration:subject"] = torch.arange(len(states["/calibration:score"]))  # it did not record them
    if (limits := recipe["preprocessing"].get("value_range")) and 0 <= limits[0] < 255 < limits[1] < 2**16:
        recipe["preprocessing"]["white"] = white_above(limits[1])
    states["/seen:has_names"] = torch.tensor(len(states["/seen:subjects"]) > 0)


def _from_format_3(recipe: Recipe, states: States) -> None:
    """A glance has more looks now. They come last, and get no weight."""
    # The map shows what lies beyond only for a flag with today's sentence.
    recipe.update(json.loads(json.dumps(recipe).replace("outline of normal heads", "outline of the normal scans")))
    dims = len(recipe["about"]["image_shape"]) - 1
    for key in [key for key in states if key.endswith(("/glance:mean", "/glance:scale", "/glance:first"))]:
        states[key] = functional.pad(states[key], (0, 6 * dims), value=float(key.endswith("scale")))


def _by_name(value: Any) -> Any:
    """Format 1 gave this package's parts by their module paths."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [_by_name(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    named = {key: _by_name(item) for key, item in value.items()}
    if named.get("_target_", "").startswith("monai_ood."):
        named["part"] = named.pop("_target_").rpartition(".")[2]
    if (
        named.get("part") == "VAE"
        and len(named["channels"]) > 1
        and not (named["extra_blocks"] or named["spatial_channels"])
    ):
        named["part"] = "CoarseDecoderVAE"
    return named


_STEPS: list[Callable[[Recipe, States], None]] = [_from_format_1, _from_format_2, _from_format_3]
