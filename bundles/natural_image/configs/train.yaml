# Fits a detector for any 2D picture.
imports:
  - $import monai_ood.workflow as workflow
bundle_root: .
dataset_dir: null  # a folder, a CSV or a Decathlon data list of normal cases
output_dir: null
overwrite: false
series: null
simple: null
abnormal: null  # cases that are known to be abnormal, given as dataset_dir is
from_model: null  # the folder of a model to go on from
cache_dir: null  # keeps the preprocessed cases for the next fit
device: auto
processes: null
compile: false
seed: 0
alpha: 0.05
minutes: null
steps: "$300 if @from_model else 2500"
batch_size: null
learning_rate: 0.006

preprocessing: {_target_: monai_ood.transforms.Pictures}
augmentation:
  _target_: monai_ood.transforms.Augmentation
  flip_axes: [1]
  degrees: 15
  zoom: 0.2
  shift: 0.1
  gain: 0.3
  gamma: 0.3
  warp: 0.05
  sharpen: 1.0
augment_below: 1000  # with more pictures it would only blur what is normal
network_def:
  _target_: monai_ood.networks.VAE
  spatial_dims: 2
  channels: [32, 64, 96]
  vector_size: 32
  spatial_channels: 4
  largest_grid: 8
loss:
  _target_: monai_ood.losses.INCPLoss
  gamma: 3
  whole_weight: 0.033
  whole:
    _target_: monai_ood.transforms.StructuredCorruption
    # Changes of shape are the hardest to learn, so they are drawn twice as often.
    kinds: [white_noise, blotches, lost_resolution, lost_contrast, smooth_mask, smooth_mask, elastic_warp, elastic_warp]
    strength: [0.25, 1]
  local: {_target_: monai_ood.transforms.LocalCorruption, radius: [0.05, 0.35], contrast: [0.04, 0.4], by_size: true}
  local_share: 0.375
  fewest_local: 5
statistics: {_target_: monai_ood.scores.VAEStatistics, peak: 0.004, glance: {_target_: monai_ood.scores.Glance}}
score: &own {_target_: monai_ood.scores.CombinedScore}
combined: *own  # what --score combined restores
aggregation: {_target_: monai_ood.model.Aggregation}

train:
  dataset:
    _target_: monai_ood.data.training_set.TrainingSet
    data: {_target_: monai_ood.data.inputs.Inputs, sources: "@dataset_dir", series: "@series"}
    preprocessing: "@preprocessing"
    simple: "@simple"
    abnormal: "@abnormal"
    alpha: "@alpha"
    seed: "@seed"
    cache_dir: "@cache_dir"
    spatial_dims: 2
  inferer: "@statistics"
  handlers:
    - {_target_: monai_ood.handlers.ProgressBar}
    - {_target_: monai_ood.handlers.TensorBoardLogger, folder: "@output_dir"}
    - {_target_: monai_ood.handlers.Calibrator, inferer: "@train#inferer", score: "@score", aggregation: "@aggregation"}
    - {_target_: monai_ood.handlers.ModelSaver, folder: "@output_dir", overwrite: "@overwrite"}
  trainer:
    _target_: monai_ood.engines.OODTrainer
    about: {bundle: natural_image, method: incp}
    dataset: "@train#dataset"
    network: "@network_def"
    from_model: "@from_model"
    loss: "@loss"
    augmentation: "@augmentation"
    augment_below: "@augment_below"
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
  - $workflow.run(@train#trainer, @output_dir, @bundle_root)
