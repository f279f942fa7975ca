preset: null
epochs: null
films_per_epoch: null
learning_rate: null
kl_weight: null
patience: null
seed: null
resume: null
imagenet: null
compile: null

presets:
  paper: null # from papers/
  cpu:
    settings:
      {image_size: 256, width: 8, epochs: 16, films_per_epoch: 624, batch_size: 4, learning_rate: 0.01, kl_weight: 0.0001}
    network: {}
    # Montgomery's masks are few and careful; Shenzhen's are many and noisy.
    repeats: {montgomery: 4}
    optimizer: {_target_: lungseg_monai.training.ConvMuon, _mode_: callable, weight_decay: 0.01}
    schedule: {warmup: 0.03, decay: true}
    loss: {_target_: DiceFocalLoss, sigmoid: true}
    augmentations:
      - {_target_: lungseg_monai.transforms.RandHorizontalFlipd, keys: [image, label], prob: 0.2}
      - {_target_: lungseg_monai.transforms.RandWarpd, keys: [image, label], prob: 1.0}
      - {_target_: lungseg_monai.transforms.RandOpacityd, keys: [image, label], prob: 0.3}
      - {_target_: lungseg_monai.transforms.RandToned, keys: image, prob: 0.9}
  # Follows a cpu run, given as --weights. It made the shipped weights.
  refine:
    settings:
      {image_size: 256, width: 8, epochs: 5, films_per_epoch: 624, batch_size: 4, learning_rate: 0.01, kl_weight: 0.0001}
    network: "@presets#cpu#network"
    repeats: {montgomery: 2, shenzhen/doubtful: 0}
    optimizer: "@presets#cpu#optimizer"
    schedule: "@presets#cpu#schedule"
    # Shenzhen's masks err on the wide side, so a pixel too many costs more than one too few.
    loss: {_target_: DiceFocalLoss, sigmoid: true, alpha: 0.3, lambda_focal: 2}
    augmentations: "@presets#cpu#augmentations"
  demo:
    settings:
      {image_size: 128, width: 8, epochs: 5, films_per_epoch: 160, batch_size: 4, learning_rate: 0.01, kl_weight: 0.0001}
    network: "@presets#cpu#network"
    repeats: {}
    optimizer: "@presets#cpu#optimizer"
    schedule: "@presets#cpu#schedule"
    loss: "@presets#cpu#loss"
    augmentations:
      - {_target_: lungseg_monai.transforms.RandHorizontalFlipd, keys: [image, label], prob: 0.5}

settings:
  _target_: lungseg_monai.training.training_settings
  bundle: "@bundle"
  bundle_root: "@bundle_root"
  presets: "@presets"
  preset: "@preset"
  dataset_dir: "@dataset_dir"
  manifest: "@manifest"
  output_dir: "@output_dir"
  weights: "@weights"
  resume: "@resume"
  epochs: "@epochs"
  films_per_epoch: "@films_per_epoch"
  batch_size: "@batch_size"
  learning_rate: "@learning_rate"
  kl_weight: "@kl_weight"
  patience: "@patience"
  image_size: "@image_size"
  width: "@width"
  imagenet: "@imagenet"
  seed: "@seed"
  device: "@device"
  amp: "@amp"
  compile: "@compile"
recipe: "$@presets[@settings.preset]"

network:
  _target_: lungseg_monai.training.training_network
  definition: "@network_def"
  settings: "@settings"
  arguments: "$@recipe['network']"
wrapped_network: "@network"
loss:
  _target_: lungseg_monai.losses.VariationalLoss
  segmentation_loss: "$@recipe['loss']"
  kl_weight: "$@settings.kl_weight"
optimizer: "$@recipe['optimizer'](@network.named_parameters(), lr=@settings.learning_rate)"
data:
  _target_: lungseg_monai.training.TrainingData
  settings: "@settings"
this_run:
  _target_: lungseg_monai.training.TrainingRun
  settings: "@settings"
  data: "@data"
  network: "@network"
  evaluator: "@validate#evaluator"

train:
  preprocessing:
    _target_: Compose
    transforms:
      - {_target_: lungseg_monai.transforms.LoadRadiographd, keys: image, min_size: "$2 * @settings.image_size"}
      - {_target_: lungseg_monai.transforms.LoadReferenced, keys: label}
      - {_target_: lungseg_monai.transforms.CropBorderd, keys: [image, label, heart], allow_missing_keys: true}
      - _target_: lungseg_monai.transforms.ResizeSquared
        keys: [image, label, heart]
        size: "$@settings.image_size"
        allow_missing_keys: true
      - {_target_: lungseg_monai.transforms.NormaliseTonesd, keys: image}
      - {_target_: lungseg_monai.transforms.StackMasksd, keys: label, names: "$@data.outputs"}
      - {_target_: lungseg_monai.transforms.ToChannelTensord, keys: [image, label], half: true}
      - {_target_: SelectItemsd, keys: [image, label]}
  augmentation:
    _target_: Compose
    transforms: "$@recipe['augmentations']"
  dataset:
    _target_: CacheDataset
    data: "$@data.train_items()"
    transform: "@train#preprocessing"
    num_workers: "$torch.get_num_threads()"
    copy_cache: false
    progress: "$@settings.shows_progress"
  dataloader:
    _target_: lungseg_monai.training.ShuffledBatches
    dataset: "@train#dataset"
    batch_size: "$@settings.batch_size"
    films: "$@settings.films_per_epoch"
    repeats: "$@recipe['repeats']"
  inferer:
    _target_: lungseg_monai.training.AutocastInferer
    precision: "$@settings.precision"
  handlers:
    - _target_: lungseg_monai.training.SeedEachEpoch
      seed: "$@settings.seed"
      batches: "@train#dataloader"
      augmentation: "@train#augmentation"
    - _target_: lungseg_monai.training.LearningRateSchedule
      learning_rate: "$@settings.learning_rate"
      warmup: "$@recipe['schedule']['warmup']"
      decay: "$@recipe['schedule']['decay']"
    - _target_: lungseg_monai.training.EpochScores
    - {_target_: ValidationHandler, validator: "@validate#evaluator", epoch_level: true, interval: "$1"}
    - {_target_: lungseg_monai.training.RecordEpochs, run: "@this_run"}
    - {_target_: lungseg_monai.training.ProgressBar, run: "@this_run"}
    - {_target_: lungseg_monai.training.TensorBoardEvents, run: "@this_run"}
    - {_target_: lungseg_monai.training.Pictures, run: "@this_run"}
  trainer:
    _target_: SupervisedTrainer
    device: "$@settings.device"
    max_epochs: "$@settings.epochs"
    train_data_loader: "@train#dataloader"
    prepare_batch: {_target_: lungseg_monai.training.PrepareBatch, augmentation: "@train#augmentation"}
    network: "@wrapped_network"
    inferer: "@train#inferer"
    loss_function: "@loss"
    optimizer: "@optimizer"
    optim_set_to_none: true
    # The inferer does the autocast. This switches on loss scaling, which only float16 needs.
    amp: "$@settings.scale_loss"
    decollate: false
    train_handlers: "@train#handlers"

validate:
  preprocessing: "@train#preprocessing"
  dataset:
    _target_: CacheDataset
    data: "$@data.validation_items()"
    transform: "@validate#preprocessing"
    num_workers: "$torch.get_num_threads()"
    copy_cache: false
    progress: false
  dataloader:
    _target_: lungseg_monai.training.Batches
    dataset: "@validate#dataset"
    batch_size: "$@settings.batch_size"
  inferer: "@train#inferer"
  handlers:
    - {_target_: lungseg_monai.training.ShareBatchNorm, network: "@network"}
    - {_target_: lungseg_monai.training.EpochScores, loss: "@loss"}
  evaluator:
    _target_: SupervisedEvaluator
    device: "$@settings.device"
    val_data_loader: "@validate#dataloader"
    prepare_batch: {_target_: lungseg_monai.training.PrepareBatch}
    network: "@network"
    inferer: "@validate#inferer"
    decollate: false
    val_handlers: "@validate#handlers"

training:
  - {_target_: lungseg_monai.training.check_invocation}
  - {_target_: lungseg_monai.training.check_folder, settings: "@settings", _requires_: "@network"}
  - "$@this_run.train(@train#trainer)"
run: "%training"
