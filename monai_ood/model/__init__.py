"""A fitted model: how it is calibrated, how it decides, and its form on disk."""

from monai_ood.model.aggregation import Aggregation

__all__ = ["Aggregation"]
