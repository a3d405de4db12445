# Fits a detector for brain MRI volumes.
imports:
  - $import monai_ood.workflow as workflow
bundle_root: .
dataset_dir: null  # a folder, a CSV or a Decathlon data list of normal cases
output_dir: null
overwrite: false
series: null
simple: null
cache_dir: null  # keeps the preprocessed cases for the next fit
device: auto
processes: null
compile: false
seed: 0
alpha: 0.05
minutes: null
steps: 2500
batch_size: 2
learning_rate: 0.006

preprocessing: {_target_: monai_ood.transforms.HeadVolumes}
# The map must stay quiet on another scanner's contrast and sharpness; the whole-scan evidence reports those.
augmentation:
  _target_: monai_ood.transforms.Augmentation
  flip_axes: [0]
  degrees: 5
  zoom: 0.06
  shift: 0.03
  moved: 0.5
  gain: 0.06
  gamma: 0.8
  shading: 0.08
  warp: 0.05
  blur: 1.3
network_def:
  _target_: monai_ood.networks.VAE
  spatial_dims: 3
  channels: [16, 32, 64, 96]
  decoder_channels: [8, 16, 16, 16]
  vector_size: 0
  spatial_channels: 4
loss:
  _target_: monai_ood.losses.INCPLoss
  local:
    _target_: monai_ood.transforms.LocalCorruption
    regions: 8
    radius: [0.07, 0.42]
    contrast: [0.07, 0.35]
    foreground: 0.2
  local_share: 1
statistics: {_target_: monai_ood.scores.VAEStatistics, flip_axes: [0], peak: 0.0005}
score:
  _target_: monai_ood.scores.CombinedScore
  local:
    # Healthy heads have incidental spots, whose long tail would otherwise hide every spoiled scan.
    - {_target_: monai_ood.scores.Large, name: local, weight: 0.1}
  whole:
    - {_target_: monai_ood.scores.Atypical, names: [spectrum], ridge: 0.01, allow_resampling: true}
    - {_target_: monai_ood.scores.Atypical, names: [shading], ridge: 0.5}

train:
  dataset:
    _target_: monai_ood.data.training_set.TrainingSet
    data: {_target_: monai_ood.data.inputs.Inputs, sources: "@dataset_dir", series: "@series"}
    preprocessing: "@preprocessing"
    simple: "@simple"
    alpha: "@alpha"
    seed: "@seed"
    cache_dir: "@cache_dir"
  inferer: "@statistics"
  handlers:
    - {_target_: monai_ood.handlers.ProgressBar}
    - {_target_: monai_ood.handlers.TensorBoardLogger, folder: "@output_dir"}
    - {_target_: monai_ood.handlers.Calibrator, inferer: "@train#inferer", score: "@score"}
    - {_target_: monai_ood.handlers.ModelSaver, folder: "@output_dir", overwrite: "@overwrite"}
  trainer:
    _target_: monai_ood.engines.OODTrainer
    about: {bundle: brain_mri_3d, method: incp}
    dataset: "@train#dataset"
    network: "@network_def"
    loss: "@loss"
    augmentation: "@augmentation"
    device: "@device"
    processes: "@processes"
    compile: "@compile"
    max_epochs: 1
    steps: "@steps"
    minutes: "@minutes"
    batch_size: "@batch_size"
    learning_rate: "@learning_rate"
    seed: "@seed"
    train_handlers: "@train#handlers"

initialize:
  - $workflow.check_overrides()
run:
  - $workflow.run(@train#trainer, @output_dir)
