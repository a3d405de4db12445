# An overlay on a bundle's inference config, which measures a fitted model on a labelled task.
half: null
dataset: {_target_: monai_ood.data.task.Task, folder: "@dataset_dir", half: "@half", series: "@series"}
+handlers:
  - {_target_: monai_ood.handlers.LeakGuard}
  - {_target_: monai_ood.handlers.MetricsHandler}
