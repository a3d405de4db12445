"""MONAI Label looks for the app in a file of this name, in the server and in each task's own process."""

from monai_ood.label.app import OODApp

__all__ = ["OODApp"]
