"""Out-of-distribution detection for MONAI."""
