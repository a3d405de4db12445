# Fits a detector for nucleated blood cells, from crops, microscope fields or slides.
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
steps: "$240 if @from_model else 2000"
batch_size: 24
learning_rate: 0.006

preprocessing: {_target_: monai_ood.cells.Cells}
augmentation: {_target_: monai_ood.transforms.Augmentation, degrees: 10, zoom: 0.1, shift: 0.1, moved: 0.6, gain: 0.15}
network_def:
  _target_: monai_ood.cells.CellVAE
  channels: [32, 48, 96, 128]
  decoder_channels: [12, 16, 24, 32]
  vector_size: 32
  spatial_channels: 0
loss:
  _target_: monai_ood.cells.CellLoss
  incp: {_target_: monai_ood.losses.INCPLoss, whole_weight: 0.03}
  views: {_target_: monai_ood.cells.CellViews}
  malform: {_target_: monai_ood.cells.Malformation}
statistics: {_target_: monai_ood.cells.CellStatistics}
score: &own {_target_: monai_ood.cells.CellScore}
combined: *own  # what --score combined restores
aggregation: {_target_: monai_ood.cells.CellCounts}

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
    about: {bundle: blood_cell, method: incp}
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
