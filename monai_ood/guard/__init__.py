"""An out-of-distribution check on the inputs of someone else's model."""

from monai_ood.guard.handler import OODGuardHandler
from monai_ood.guard.transform import OODGuardd
from monai_ood.guard.verdict import Guard, Verdict

__all__ = ["Guard", "OODGuardHandler", "OODGuardd", "Verdict"]
