"""Preprocessing of single cases; augmentation, negatives and simple sets on whole batches."""

from monai_ood.transforms.augmentation import Augmentation
from monai_ood.transforms.composed import Composed
from monai_ood.transforms.corruptions import GaussianNoise, StructuredCorruption
from monai_ood.transforms.head_slices import HeadSlices
from monai_ood.transforms.head_volumes import HeadVolumes
from monai_ood.transforms.lesions import LocalCorruption
from monai_ood.transforms.pictures import Pictures
from monai_ood.transforms.preprocessing import Prepared, Preprocessing
from monai_ood.transforms.simple import Simplification
from monai_ood.transforms.sized_lesions import Lesions
from monai_ood.transforms.volumes import Volumes

__all__ = [
    "Augmentation",
    "Composed",
    "GaussianNoise",
    "HeadSlices",
    "HeadVolumes",
    "Lesions",
    "LocalCorruption",
    "Pictures",
    "Prepared",
    "Preprocessing",
    "Simplification",
    "StructuredCorruption",
    "Volumes",
]
