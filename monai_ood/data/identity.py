"""Recognising a case again without keeping it."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import torch
from monai.data import MetaTensor

from monai_ood.data.case import Case
from monai_ood.parts import Part
from monai_ood.transforms.orientation import canonical
from monai_ood.transforms.preprocessing import without_repeated_channels

SUBJECTS = "subjects"  # every state that ends in this could confirm a guessed ID
_NUMBERED = re.compile(r"[A-Za-z_ -]*\d{1,4}")  # as every site numbers its subjects
_PART_OF_A_SET = re.compile(r"train|test|val|calib|normal|healthy|images(tr|ts)", re.IGNORECASE)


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

    def add(self, digests: Iterable[str], cases: Iterable[Case]) -> None:
        for kind, names in (("images", digests), (SUBJECTS, [mark for case in cases for mark in _marks(case)])):
            hashes = torch.tensor([self._hash(name) for name in names], dtype=torch.int64)
            self.state[kind] = torch.cat([self.state.get(kind, hashes), hashes]).unique()
        self.state["has_names"] = torch.tensor(self.lacks_names or len(self.state[SUBJECTS]) > 0)

    def for_a_new_fit(self) -> SeenCases:
        """A copy to which all of these count as fitted on."""
        known = SeenCases(self.salt)
        known.state.update({kind: hashes for kind, hashes in self.state.items() if not kind.startswith("fitted_")})
        return known

    @property
    def lacks_names(self) -> bool:
        """Whether the model has come without its record of subjects."""
        return bool(self.state.get("has_names", False)) and not len(self.state.get(SUBJECTS, ()))

    def has_image(self, digest: str) -> bool:
        return self._has("images", digest)

    def has_name(self, case: Case) -> bool:
        return case.subject is not None and self._has(SUBJECTS, case.subject)

    def has_subject(self, case: Case, new_site: bool = False) -> bool:
        """A name such as sub-001 is someone else's if it comes from another folder and another site.

        `new_site` takes the latter for granted, unless the case is known to be of the same site.
        """
        if case.subject is None or not self.has_name(case):
            return False
        _, in_folder, *of_site = (self._has(SUBJECTS, mark) for mark in _marks(case))
        if in_folder or not _NUMBERED.fullmatch(case.subject):
            return True
        had_a_site, same_site = of_site or (False, False)
        return same_site or not (new_site or had_a_site)

    def _has(self, kind: str, name: str) -> bool:
        return kind in self.state and self._hash(name) in self.state[kind]

    def _hash(self, name: str) -> int:
        digest = hashlib.sha256(f"{self.salt}{name}".encode(errors="surrogatepass")).digest()
        return int.from_bytes(digest[:8], signed=True)


def _marks(case: Case) -> Iterator[str]:
    """Its subject: alone, with its folder and, if it has a site, with that fact and with the site."""
    if case.subject is None:
        return
    folder = _data_set_folder(case.files[0], case.subject) if case.files else None
    yield from (case.subject, f"{case.subject}\0in {folder}")
    if site := case.group or (folder and _bids_name(folder)):
        yield from (f"{case.subject}\0of a site", f"{case.subject}\0of {site.casefold()}")


def _data_set_folder(file: Path, subject: str) -> Path:
    """The folder above a subject's own files, and above any such as train/ or test/."""
    folder = file.absolute().parent
    folder = next((own.parent for own in (folder, *folder.parents) if own.name == subject), folder)
    while _PART_OF_A_SET.match(folder.name) and not _bids_name(folder):
        folder = folder.parent
    return folder.resolve()


@lru_cache(64)
def _bids_name(folder: Path) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / "dataset_description.json").read_bytes())["Name"])
    return None
