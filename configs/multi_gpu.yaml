# For train, inference and evaluate alike, under torchrun: one process for each device.
processes: {_target_: monai_ood.engines.Processes}
