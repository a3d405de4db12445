"""The hashes of a model's subjects. They would confirm a guessed patient ID, so they lie beside its folder."""

import json
from pathlib import Path

import torch
from torch import Tensor

from monai_ood.data.identity import SUBJECTS, SeenCases
from monai_ood.support.console import say
from monai_ood.support.storage import atomic_file

SUFFIX = ".seen-subjects.json"


def public_states(states: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key: value for key, value in states.items() if not (key.startswith("/seen:") and key.endswith(SUBJECTS))}


def write_record(model: Path, seen: SeenCases) -> None:
    hashes = {kind: values.tolist() for kind, values in seen.state.items() if kind.endswith(SUBJECTS)}
    if not any(hashes.values()):
        return
    try:
        with atomic_file(_beside(model)) as partial:
            partial.touch(0o600)
            partial.write_text(json.dumps({"salt": seen.salt, "hashes": hashes}))
    except OSError as error:
        say(f"The model is saved, but its subjects will not be recognised again: {error}")


def read_record(model: Path, seen: SeenCases) -> None:
    """A model works without it: it may be another owner's, another model's, or left behind."""
    try:
        record = json.loads(_beside(model).read_bytes())
    except OSError, ValueError:
        return
    if record["salt"] == seen.salt:
        seen.state.update({kind: torch.tensor(own, dtype=torch.int64) for kind, own in record["hashes"].items()})


def _beside(model: Path) -> Path:
    folder = model.resolve()
    return folder.with_name(folder.name + SUFFIX)
