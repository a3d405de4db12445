"""What the 2D and the 3D preprocessing of brain MRI share."""

from monai.data import MetaTensor

from monai_ood.errors import InputError
from monai_ood.transforms.scans import Scans
from monai_ood.transforms.units import is_ct, sample_of


class Heads(Scans):
    def level(self, image: MetaTensor) -> str:
        level = super().level(image)
        if is_ct(sample_of(image.as_tensor()[0])):
            other = "volume" if level == "volume" else "medical_image"
            raise InputError(f"it is a CT, whose units a bundle for brain MRI would throw away: use --bundle {other}")
        return level
