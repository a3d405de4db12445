"""The bundles and overlays that ship with the package, and the bundle files of a saved model."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from monai_ood.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout has them beside it.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent


def bundle_names() -> list[str]:
    return sorted(path.parents[1].name for path in SHIPPED.glob("bundles/*/configs/train.yaml"))


def overlay_names(kind: str) -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob(f"configs/{kind}/*.yaml"))


def bundle_folder(name: str | Path) -> Path:
    """A shipped bundle by name, or the folder of one's own."""
    if name in bundle_names():
        return SHIPPED / "bundles" / name
    if (Path(name) / "configs" / "train.yaml").is_file():
        return Path(name)
    raise InputError(f"there is no bundle {str(name)!r}: choose {', '.join(bundle_names())}, or a bundle's folder")


def shipped_bundle(name: str) -> Path:
    """The installed bundle that scores a model of this name; the general one for a bundle of one's own."""
    return SHIPPED / "bundles" / (name if name in bundle_names() else "natural_image")


def overlay_file(kind: str, name: str | Path) -> Path:
    """A shipped overlay or benchmark by name, or a YAML file of one's own."""
    if name in overlay_names(kind):
        return SHIPPED / "configs" / kind / f"{name}.yaml"
    if Path(name).is_file():
        return Path(name)
    raise InputError(f"{str(name)!r} is not among the {kind}: choose {', '.join(overlay_names(kind))}, or a YAML file")


def bundle_files(recipe: Mapping[str, Any]) -> dict[str, str]:
    """The text files that let MONAI's own commands run a saved model."""
    name, network = recipe["about"]["bundle"], recipe["network"]
    source = shipped_bundle(name)
    files = {path: (source / path).read_text("utf-8") for path in ("LICENSE", "docs/README.md")}
    for config in ("inference", "evaluate"):
        content = yaml.safe_load((source / "configs" / f"{config}.yaml").read_bytes())
        files[f"configs/{config}.json"] = json.dumps(content | {"network_def": network}, indent=2)
    metadata = json.loads((source / "configs" / "metadata.json").read_bytes())
    channels, *size = recipe["about"]["image_shape"]
    for side in metadata["network_data_format"].values():
        for tensor in side.values():
            names = {str(channel): f"channel {channel}" for channel in range(channels)}
            tensor.update(num_channels=channels, spatial_shape=size, channel_def=names)
    files |= {path: (SHIPPED / path).read_text("utf-8") for path in ("configs/guard.yaml", "configs/multi_gpu.yaml")}
    files["configs/onnx.json"] = json.dumps(_onnx_arguments(recipe["about"]["input_shape"]), indent=2)
    return files | {"configs/metadata.json": json.dumps(metadata, indent=2)}


def _onnx_arguments(input_shape: list[int]) -> dict[str, Any]:
    """An `--args_file` for `monai.bundle onnx_export`, run in the model's folder."""
    return {
        "config_file": "configs/inference.json",
        "ckpt_file": "models/model.pt",
        "net_id": "graph",
        "graph": {"_target_": "monai_ood.export.ScoreGraph", "folder": "@bundle_root", "trust_code": "@trust_code"},
        "input_shape": [2, *input_shape],  # the exporter would take a batch size of 1 for a constant
        "use_trace": True,  # only then does MONAI hand the options below to the exporter
        "converter_kwargs": {
            "input_names": ["image"],
            "output_names": ["score", "map"],
            "dynamic_axes": {"image": [0]},
            "dynamo": True,
            "external_data": False,
        },
    }
