"""Abnormal cases that the user has, as negatives for training."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from monai.data import MetaTensor
from torch import Tensor

from monai_ood.data.case import Case
from monai_ood.data.identity import content_digest
from monai_ood.data.reading import read_mask
from monai_ood.data.store import ItemStore
from monai_ood.errors import about
from monai_ood.transforms import Prepared, Preprocessing
from monai_ood.transforms.transplants import Lesion, lesions_in


@dataclass
class Examples:
    """`store` holds the preprocessed `cases`, and `lesions` what each one's mask outlines."""

    cases: list[Case] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    store: ItemStore = field(default_factory=ItemStore)
    lesions: list[list[Lesion]] = field(default_factory=list)

    def add(self, case: Case, preprocessing: Preprocessing) -> None:
        image, _ = preprocessing.read_checked(case)
        with about(case.name):
            prepared = preprocessing(image)
        images = preprocessing.unpacked(prepared.items)[0]
        self.lesions.append(lesions_in(images, _mask_on_grid(case, image, prepared, images)) if case.mask else [])
        self.store.add(prepared.items)
        self.cases.append(case)
        self.digests.append(content_digest(image))

    def apart_from(self, cases: Sequence[Case]) -> list[int]:
        """Those of other subjects."""
        subjects = {case.subject for case in cases if case.subject}
        return [index for index, case in enumerate(self.cases) if case.subject not in subjects]


def _mask_on_grid(case: Case, image: MetaTensor, prepared: Prepared, images: Tensor) -> Tensor:
    """A preprocessing knows only the way back. That is linear, so its transpose leads there."""
    assert case.mask
    mask, blank = read_mask(case.mask, image).float()[None], torch.zeros_like(images[:, :1], requires_grad=True)
    with torch.enable_grad():
        back = prepared.to_input(blank)
    if not back.requires_grad:  # MONAI's own transforms; the case then counts as abnormal as a whole
        return blank.detach()
    inside, all_over = (torch.autograd.grad(back, blank, own, retain_graph=True)[0] for own in (mask, 1 + 0 * mask))
    return inside / (all_over + 1e-6)
