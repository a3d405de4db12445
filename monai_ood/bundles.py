"""The bundles and overlays that ship with the package, and the files that make a saved model a bundle."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from monai_ood.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel carries them inside the package; a checkout has them beside it.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
_GENERAL = "natural_image"
_METADATA, _JOBS = "configs/metadata.json", ("inference", "evaluate")
_ANY_MODEL = "An out-of-distribution detector, made with monai_ood from normal cases. It is not a medical device."
_PROSE = ("LICENSE", "docs/README.md")
OWN_FILES = (*_PROSE, _METADATA, *(f"configs/{job}.json" for job in _JOBS))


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


def shipped_bundle(name: str, preprocessing: object) -> Path:
    """The installed bundle of this name; for any other name, the one that reads the same kind of data."""
    if name not in bundle_names():
        alike = (own for own in bundle_names() if f".{type(preprocessing).__name__}" in _train_config(own))
        name = next(alike, _GENERAL)
    return bundle_folder(name)


def overlay_file(kind: str, name: str | Path) -> Path:
    """A shipped overlay or benchmark by name, or a YAML file of one's own."""
    if name in overlay_names(kind):
        return SHIPPED / "configs" / kind / f"{name}.yaml"
    if Path(name).is_file():
        return Path(name)
    raise InputError(f"{str(name)!r} is not among the {kind}: choose {', '.join(overlay_names(kind))}, or a YAML file")


def scoring_configs(bundle: Path, job: str) -> list[Path]:
    """The files that add up to a bundle's "inference" or "evaluate" config, the shared one before its own."""
    layers = []
    for name in _JOBS[: _JOBS.index(job) + 1]:
        own = (bundle / "configs" / f"{name}{suffix}" for suffix in (".yaml", ".json"))
        layers += [SHIPPED / "configs" / f"{name}.yaml", *filter(Path.is_file, own)]
    return layers


def own_files(bundle: Path) -> dict[str, str]:
    """The texts that a bundle hands down to its models, by their place in a model's folder."""
    from monai.bundle import ConfigParser  # slow to import, and the command's help needs this module

    files = {name: (bundle / name).read_text("utf-8") for name in (*_PROSE, _METADATA) if (bundle / name).is_file()}
    for job in _JOBS:
        config = ConfigParser.load_config_files(list(map(str, scoring_configs(bundle, job))))
        files[f"configs/{job}.json"] = json.dumps(config)
    return files


def default_files(name: str, preprocessing: object) -> dict[str, str]:
    """For a model that brings none: those of the installed bundle that scores it, under its own name."""
    bundle = shipped_bundle(name, preprocessing)
    files = own_files(bundle)
    if name == bundle.name:
        return files
    about = {"name": name, "description": _ANY_MODEL}
    metadata = json.dumps(json.loads(files[_METADATA]) | about)
    return files | {_METADATA: metadata, "docs/README.md": f"# {name}\n\n{_ANY_MODEL}\n"}


def model_files(own: Mapping[str, str], network: Mapping[str, Any], about: Mapping[str, Any]) -> dict[str, str]:
    """`own` brought up to date with one model, and the overlays that every model has."""
    contents = {name: json.loads(text) for name, text in own.items() if name.endswith(".json")}
    for job in _JOBS:
        contents[f"configs/{job}.json"]["network_def"] = network  # for MONAI's own tools; scoring reads the recipe
    channels, *size = about["image_shape"]
    for side in contents[_METADATA].get("network_data_format", {}).values():
        for tensor in side.values():
            if tensor.get("num_channels") != channels:
                tensor["channel_def"] = {str(channel): f"channel {channel}" for channel in range(channels)}
            tensor.update(num_channels=channels, spatial_shape=size)
    contents["configs/onnx.json"] = _onnx_arguments(about["input_shape"])
    overlays = {path: (SHIPPED / path).read_text("utf-8") for path in ("configs/guard.yaml", "configs/multi_gpu.yaml")}
    return {**own, **overlays} | {name: json.dumps(content, indent=2) for name, content in contents.items()}


def _train_config(name: str) -> str:
    return (bundle_folder(name) / "configs" / "train.yaml").read_text("utf-8")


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
