# What inference.yaml and evaluate.yaml share.
settings:
  _target_: lungseg_monai.training.applying_settings
  bundle: "@bundle"
  bundle_root: "@bundle_root"
  dataset_dir: "@dataset_dir"
  manifest: "@manifest"
  output_dir: "@output_dir"
  weights: "@weights"
  batch_size: "@batch_size"
  image_size: "@image_size"
  width: "@width"
  device: "@device"
  amp: "@amp"
network: "$@settings.network(@network_def)"
dataset:
  _target_: Dataset
  data: "$@job.items()"
  transform: "@preprocessing"
dataloader:
  _target_: lungseg_monai.training.FilmLoader
  dataset: "@dataset"
  batch_size: "$@settings.batch_size"
inferer:
  _target_: lungseg_monai.training.AutocastInferer
  precision: "$@settings.precision"
handlers:
  - {_target_: DecollateBatch, decollate_batch: false}
  - {_target_: PostProcessing, transform: "@postprocessing"}
evaluator:
  _target_: SupervisedEvaluator
  device: "$@settings.device"
  val_data_loader: "@dataloader"
  prepare_batch: {_target_: lungseg_monai.training.stack_films, _mode_: callable}
  network: "@network"
  inferer: "@inferer"
  decollate: false
  val_handlers: "@handlers"
