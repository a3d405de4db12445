"""The MONAI Label app. Importing this package makes a lean install of MONAI Label importable."""

from monai_ood.label.installing import stand_in_for_unused_modules

stand_in_for_unused_modules()
