# Fits a detector for any CT, MRI or PET volume.
imports:
  - $import monai_ood.workflow as workflow
bundle_root: .
dataset_dir: null  # a folder, a CSV or a Decathlon data list of normal cases
output_dir: null
overwrite: false
series: null
# fit derives these four from the training set, and prints them.
spacing: null  # in mm
patch: null  # the side of a training patch, in voxels
absolute: null  # whether values have a unit, as in CT: true, false, or one of those for each channel
window: null  # the absolute values that become 0 and 1, such as [-150, 250]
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
batch_size: "$4 if @score.reads_measures else 2"  # scans; with the atlas, patches are cut from them
learning_rate: 0.006

# The atlas takes shape, shading and contrast out of the image, which suits only a score that reads them as measures.
preprocessing:
  _target_: monai_ood.transforms.Volumes
  spacing: "@spacing"
  patch: "@patch"
  absolute: "@absolute"
  window: "@window"
  alignment: "$'atlas' if @score.reads_measures else 'rigid'"
# The map must stay quiet on another scanner's contrast and sharpness; the measures report those.
augmentation:
  _target_: monai_ood.transforms.Augmentation
  degrees: 5
  zoom: 0.04
  shift: 0.1
  moved: 0.5
  gain: 0.08
  gamma: 0.7
  shading: 0.06
  warp: 0.08
  blur: 0.9
  mild: 0.8  # or it would overlook faint lesions on the training scanner
network_def:
  _target_: monai_ood.networks.VAE
  spatial_dims: 3
  channels: [16, 32, 64]
  decoder_channels: [8, 16, 16]
  vector_size: 0
  spatial_channels: 1
  fine_latent: true
loss:
  _target_: monai_ood.losses.INCPLoss
  local: {_target_: monai_ood.transforms.Lesions}
  local_share: 1
statistics: {_target_: monai_ood.scores.VAEStatistics, peak: 0.0003}
score: &own {_target_: monai_ood.scores.VolumeScore}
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
    spatial_dims: 3
  inferer: "@statistics"
  handlers:
    - {_target_: monai_ood.handlers.ProgressBar}
    - {_target_: monai_ood.handlers.TensorBoardLogger, folder: "@output_dir"}
    - {_target_: monai_ood.handlers.Calibrator, inferer: "@train#inferer", score: "@score", aggregation: "@aggregation"}
    - {_target_: monai_ood.handlers.ModelSaver, folder: "@output_dir", overwrite: "@overwrite"}
  trainer:
    _target_: monai_ood.engines.OODTrainer
    about: {bundle: volume, method: incp}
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
