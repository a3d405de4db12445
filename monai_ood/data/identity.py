"""Recognising a case again without keeping it."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from monai.data import MetaTensor

from monai_ood.parts import Part
from monai_ood.transforms.orientation import canonical
from monai_ood.transforms.preprocessing import without_repeated_channels


def content_digest(image: MetaTensor) -> str:
    """Equal for the same values in any container and orientation."""
    values = without_repeated_channels(canonical(image)).contiguous()
    digest = hashlib.sha256(repr(tuple(values.shape)).encode())
    digest.update(values.numpy().data)
    return digest.hexdigest()


@dataclass
class SeenCases(Part):
    """Salted hashes of the images and subjects that a model was fitted or calibrated on."""

    salt: str = field(default_factory=lambda: secrets.token_hex(16))

    def add(self, digests: Iterable[str], subjects: Iterable[str | None]) -> None:
        for kind, names in (("images", digests), ("subjects", subjects)):
            hashes = torch.tensor([self._hash(name) for name in names if name], dtype=torch.int64)
            self.state[kind] = torch.cat([self.state.get(kind, hashes), hashes]).unique()

    def has_image(self, digest: str) -> bool:
        return self._hash(digest) in self.state["images"]

    def has_subject(self, subject: str | None) -> bool:
        return subject is not None and self._hash(subject) in self.state["subjects"]

    def _hash(self, name: str) -> int:
        digest = hashlib.sha256(f"{self.salt}{name}".encode(errors="surrogatepass")).digest()
        return int.from_bytes(digest[:8], signed=True)
