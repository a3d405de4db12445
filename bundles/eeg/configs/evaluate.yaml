# Measures a fitted model on a labelled task.
imports:
  - $import monai_ood.workflow as workflow
bundle_root: .  # the folder of a fitted model
dataset_dir: null
output_dir: null
series: null
group: null
sampling_rate: null  # in Hz, of files that state none; by default that of the training data
alpha: null
fdr: 0.1
maps: false
report: true
pseudonymise: false
device: auto
processes: null
trust_code: false
half: null

# For MONAI's own tools. Scoring builds the network from the model's recipe.
network_def:
  _target_: monai_ood.networks.VAE
  spatial_dims: 1
  channels: [32, 48, 64]
  decoder_channels: [24, 16, 16]
  patch: 8
  vector_size: 16
  spatial_channels: 4

inferer: {_target_: monai_ood.engines.SavedModel, folder: "@bundle_root", device: "@device", trust_code: "@trust_code"}
dataset: {_target_: monai_ood.data.task.Task, folder: "@dataset_dir", half: "@half", series: "@series"}
handlers:
  - {_target_: monai_ood.eeg.GivenRate, sampling_rate: "@sampling_rate"}
  - {_target_: monai_ood.handlers.LeakGuard}
  - {_target_: monai_ood.handlers.MetricsHandler}
  - {_target_: monai_ood.eeg.EventWriter}
  - {_target_: monai_ood.handlers.ResultWriter, folder: "@output_dir", maps: "@maps", pseudonymise: "@pseudonymise"}
  - {_target_: monai_ood.handlers.CohortHandler, fdr: "@fdr"}
  - {_target_: monai_ood.handlers.ReportWriter, enabled: "@report"}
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
