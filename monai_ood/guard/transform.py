"""The guard as a dictionary transform."""

import os
from collections.abc import Hashable, Mapping
from typing import Any

from monai.config import KeysCollection
from monai.transforms import MapTransform

from monai_ood.guard.verdict import Guard
from monai_ood.model.detector import Detector


class OODGuardd(MapTransform):
    """Adds `{key}_ood`, a dictionary of `p_value`, `is_ood` and `status`, and changes nothing else.

    Put it before `LoadImaged`, or straight after: it must see the images as they were when the guard was fitted.

    Args:
        options: those of `Guard`: alpha, group, device, trust_code.
    """

    def __init__(
        self,
        keys: KeysCollection,
        model: str | os.PathLike[str] | Detector,
        allow_missing_keys: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.guard = Guard(model, **options)

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{f"{key}_ood": self.guard(data[key])._asdict() for key in self.key_iterator(data)}}
