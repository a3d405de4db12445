# An overlay on the shared inference config. A fitted model gets the two as one file, configs/inference.json.
+handlers:
  - {_target_: monai_ood.cells.SummaryWriter}
