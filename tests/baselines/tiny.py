"""Every comparison method at its smallest."""

import monai_ood
from monai_ood.benchmark.plan import CORE_METHODS
from monai_ood.bundles import overlay_file, overlay_names

METHODS = [name for name in overlay_names("methods") if name not in CORE_METHODS]


def tiny_fit(inputs, method, bundle="natural_image", steps=5, overrides=None, **options):
    overlay, sizes = overlay_file("methods", method).read_text("utf-8"), {"batch_size": 8}
    if "network_def#vector_size" in overlay:
        sizes |= {"network_def#channels": [8, 8], "network_def#decoder_channels": [8, 8]}
    if "  count:" in overlay:
        sizes |= {"network_def#count": 2}
    return monai_ood.fit(
        inputs, bundle, method=method, steps=steps, device="cpu", overrides=sizes | (overrides or {}), **options
    )
