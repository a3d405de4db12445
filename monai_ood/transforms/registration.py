"""Rigid alignment of a head with a template, by SimpleITK."""

from typing import Any

import torch
from torch import Tensor


def align(template: Tensor, head: Tensor, spacing: float) -> Tensor:
    """The 3×4 matrix from a point of `template` to the same place in `head`, in mm from the centres of both grids.

    Both are (X, Y, Z) with voxels of `spacing`, and roughly centred already.
    """
    import SimpleITK as sitk  # slow to import, and the default bundles do not need it

    fixed, moving = (_centred(sitk.GetImageFromArray(values.numpy().T), spacing) for values in (template, head))
    transform = sitk.Euler3DTransform()
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsCorrelation()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetInitialTransform(transform, inPlace=True)
    method.SetOptimizerAsRegularStepGradientDescent(
        spacing / 4, spacing / 250, 100, relaxationFactor=0.6, gradientMagnitudeTolerance=1e-8
    )
    # Steps in mm and in radians converge together when a radian counts as this many mm.
    method.SetOptimizerScales([1, 1, 1, *[(4 * spacing) ** -2] * 3])
    method.SetSmoothingSigmasPerLevel([0.7 * spacing])
    method.SetNumberOfWorkUnits(1)  # sums over several threads are not repeatable
    method.Execute(fixed, moving)
    return torch.column_stack(
        [torch.tensor(transform.GetMatrix()).view(3, 3), torch.tensor(transform.GetTranslation())]
    )


def _centred(image: Any, spacing: float) -> Any:
    image.SetSpacing([spacing] * 3)
    image.SetOrigin([-spacing * (length - 1) / 2 for length in image.GetSize()])
    return image
