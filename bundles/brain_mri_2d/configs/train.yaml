# Fits a detector for brain MRI, slice by slice.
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
steps: "$600 if @from_model else 5000"
batch_size: 16
learning_rate: 0.006

preprocessing: {_target_: monai_ood.transforms.HeadSlices, measures: "$None if @score.reads_measures else {}"}
augmentation:
  _target_: monai_ood.transforms.Augmentation
  flip_axes: [1]
  degrees: 15
  zoom: 0.2
  shift: 0.1
  gain: 0.1
  gamma: 0.3
  sharpen: 1.0
  peeled: 0.25
  shading: 0.08
network_def:
  _target_: monai_ood.networks.VAE
  spatial_dims: 2
  channels: [16, 32, 64, 96]
  decoder_channels: [8, 16, 16, 16]
  vector_size: 16
  spatial_channels: 1
  fine_latent: true
loss:
  _target_: monai_ood.losses.INCPLoss
  gamma: 3
  whole: {_target_: monai_ood.transforms.StructuredCorruption, strength: [0.15, 0.6], limits: [0, 2]}
  whole_share: 0.125
  whole_weight: 0.02
  local:
    _target_: monai_ood.transforms.Lesions
    masses: 4
    mass_presence: 0.55
    mass_radius: [7, 55]
    mass_contrast: [0.05, 0.6]
    spots: 15
    spot_radius: [1.5, 7]
    spot_contrast: [0.2, 0.8]
    spot_weight: 3
    darker: 0.2  # thick slices are mostly FLAIR, T2 or diffusion scans, in which most lesions are bright
  local_share: 1
statistics: {_target_: monai_ood.scores.VAEStatistics, offset: 1.25, sides: true, glance: {_target_: monai_ood.scores.Glance}}
score: &own {_target_: monai_ood.scores.HeadScore, spatial_dims: 2}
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
    about: {bundle: brain_mri_2d, method: incp}
    dataset: "@train#dataset"
    network: "@network_def"
    from_model: "@from_model"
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
  - $workflow.run(@train#trainer, @output_dir, @bundle_root)
