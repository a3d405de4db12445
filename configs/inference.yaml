# Scores new cases with a fitted model. A bundle's own configs/inference.yaml, if it has one, is an overlay on this.
imports:
  - $import monai_ood.workflow as workflow
bundle_root: .  # the folder of a fitted model
dataset_dir: null
output_dir: null
series: null
group: null
alpha: null
fdr: 0.1
maps: false
report: true
shown: null  # how many of the oddest cases the report draws; by default the flagged ones and a few more
dicom_seg: false
pseudonymise: false
device: auto
processes: null
trust_code: false

inferer: {_target_: monai_ood.engines.SavedModel, folder: "@bundle_root", device: "@device", trust_code: "@trust_code"}
dataset: {_target_: monai_ood.data.inputs.Inputs, sources: "@dataset_dir", series: "@series", section: test}
handlers:  # in any order
  - {_target_: monai_ood.handlers.ResultWriter, folder: "@output_dir", maps: "@maps", pseudonymise: "@pseudonymise"}
  - {_target_: monai_ood.handlers.DicomSegWriter, enabled: "@dicom_seg", pseudonymise: "@pseudonymise"}
  - {_target_: monai_ood.handlers.CohortHandler, fdr: "@fdr"}
  - {_target_: monai_ood.handlers.ReportWriter, enabled: "@report", shown: "@shown"}
evaluator:
  _target_: monai_ood.engines.OODEvaluator
  inferer: "@inferer"
  dataset: "@dataset"
  alpha: "@alpha"
  group: "@group"
  processes: "@processes"
  val_handlers: "@handlers"

initialize:
  - $workflow.check_overrides()
run:
  - $workflow.run(@evaluator, @output_dir)
