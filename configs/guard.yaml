# Adds an out-of-distribution p-value for every input to another bundle's inference. List it after that bundle's config.
ood_model: null  # the folder of a model that was fitted on the bundle's training images
ood_table: $str(@output_dir) + "/ood_scores.csv"
ood_key: image
ood_alpha: null
ood_group: null
ood_device: cpu
ood_trust_code: false

ood_guard:
  _target_: monai_ood.guard.OODGuardHandler
  model: "@ood_model"
  table: "@ood_table"
  key: "@ood_key"
  alpha: "@ood_alpha"
  group: "@ood_group"
  device: "@ood_device"
  trust_code: "@ood_trust_code"

# Every inference bundle has an `evaluator`. Its handlers go by many names, and adding to the wrong one would do nothing.
+initialize:
  - $@ood_guard.attach(@evaluator)
