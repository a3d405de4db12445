"""A model on disk: a versioned recipe, plain tensors, and the files that make the folder a MONAI bundle."""

import hashlib
import io
import json
import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from monai_ood.bundles import OWN_FILES, default_files, model_files
from monai_ood.errors import InputError, about
from monai_ood.model.migration import migrate
from monai_ood.model.subject_record import public_states, read_record, write_record
from monai_ood.parts import build, describe, set_states, states_of
from monai_ood.support.storage import atomic_folder, current

FORMAT_VERSION = 4
RECIPE, WEIGHTS, FITTED = "recipe.json", "models/model.pt", "models/fitted.pt"
_OWN_NAMES = ("configs", "models", "docs", "LICENSE")


def require_room(folder: Path, overwrite: bool) -> None:
    """Refuse a folder in which saving would destroy something."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: it is a file, and a model is a folder")
    if _holds_model(folder):
        if not overwrite:
            raise InputError(f"{folder}: it holds a finished model; choose another folder, or pass --overwrite")
    elif taken := [name for name in (RECIPE, *_OWN_NAMES) if (folder / name).exists()]:
        raise InputError(f"{folder}: it is not a model, and its {taken[0]} would be overwritten; choose another folder")


def write_model(folder: Path, parts: Mapping[str, Any], overwrite: bool) -> None:
    require_room(folder, overwrite)
    parts = dict(parts)
    own = default_files(parts["about"]["bundle"], parts["preprocessing"]) | parts.pop("bundle_files")
    states = public_states(states_of(parts))
    tensors = {WEIGHTS: _serialised(parts["network"].state_dict()), FITTED: _serialised(states)}
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in tensors.items()}
    recipe = {"format_version": FORMAT_VERSION, **describe(parts), "sha256": checksums}
    texts = model_files(own, describe(parts["network"], as_config=True), parts["about"])
    texts[RECIPE] = json.dumps(recipe, indent=2)
    with atomic_folder(folder) as incoming:
        for name, data in (tensors | {name: text.encode() for name, text in texts.items()}).items():
            (incoming / name).parent.mkdir(exist_ok=True)
            (incoming / name).write_bytes(data)
    write_record(folder, parts["seen"])


def read_model(folder: Path, assemble: Callable[..., Any], trust_code: bool) -> Any:
    """`assemble` is called with the model's parts as keywords."""
    with about(folder):
        if not current(folder, RECIPE).is_file():
            raise InputError(f"no model here: it has no {RECIPE}" if folder.is_dir() else "no such model folder")
        try:
            return assemble(**_read_parts(folder, trust_code))
        except InputError:
            raise
        except (OSError, ValueError, TypeError, LookupError, AttributeError, RuntimeError, pickle.PickleError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"the model is damaged, or its weights do not fit its recipe: {cause}") from error


def _read_parts(folder: Path, trust_code: bool) -> dict[str, Any]:
    recipe = json.loads(current(folder, RECIPE).read_bytes())
    if (version := recipe.pop("format_version")) > FORMAT_VERSION:
        raise InputError(f"its format version is {version}, newer than {FORMAT_VERSION}: upgrade monai_ood to open it")
    checksums = recipe.pop("sha256")
    weights, fitted = (_read_tensors(folder, name, checksums[name]) for name in (WEIGHTS, FITTED))
    migrate(recipe, fitted, version)
    notes = recipe.pop("about")
    with torch.device("meta"):  # a recipe cannot claim more memory than its weights fill
        network = build(recipe.pop("network"), trust_code)
    network.load_state_dict(weights, assign=True)
    parts = build(recipe, trust_code) | {"network": network}
    set_states(parts, fitted)
    read_record(folder, parts["seen"])
    kept = {name: path.read_text("utf-8") for name in OWN_FILES if (path := current(folder, name)).is_file()}
    return parts | {"about": notes, "bundle_files": kept}


def _holds_model(folder: Path) -> bool:
    return current(folder, RECIPE).is_file() and current(folder, FITTED).is_file()


def _serialised(tensors: Mapping[str, Tensor]) -> bytes:
    # Cloned, because saving a view would save all of the tensor that it looks into.
    plain = {name: value.detach().cpu().clone(memory_format=torch.contiguous_format) for name, value in tensors.items()}
    return torch_bytes(plain)


def torch_bytes(content: Any) -> bytes:
    """Made in memory: writing to a full disk, torch.save would raise an error that does not say so."""
    torch.save(content, buffer := io.BytesIO())
    return buffer.getvalue()


def _read_tensors(folder: Path, name: str, checksum: str) -> dict[str, Tensor]:
    data = current(folder, name).read_bytes()
    if hashlib.sha256(data).hexdigest() != checksum:
        raise InputError(f"the weights in {name} do not fit {RECIPE}: the file is damaged or from another model")
    return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
