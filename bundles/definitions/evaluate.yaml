loss: null # the paper's
job:
  _target_: lungseg_monai.training.Evaluation
  settings: "@settings"
  loss: "@loss"
preprocessing:
  _target_: Compose
  transforms:
    - {_target_: lungseg_monai.transforms.LoadRadiographd, keys: image, min_size: "$2 * @settings.image_size"}
    - {_target_: lungseg_monai.transforms.LoadReferenced, keys: label, spacing: true}
    - {_target_: lungseg_monai.transforms.CropBorderd, keys: [image, label]}
    - {_target_: lungseg_monai.transforms.ResizeSquared, keys: [image, label], size: "$@settings.image_size"}
    - {_target_: lungseg_monai.transforms.NormaliseTonesd, keys: image}
    - {_target_: lungseg_monai.transforms.StackMasksd, keys: label, names: "$@settings.weights.record.outputs"}
    - {_target_: lungseg_monai.transforms.ToChannelTensord, keys: [image, label]}
postprocessing:
  _target_: Compose
  transforms:
    - {_target_: lungseg_monai.transforms.NameChannelsd, keys: pred, names: "$@settings.weights.record.outputs"}
    - {_target_: lungseg_monai.transforms.KeepLungsd, keys: pred}
    - {_target_: lungseg_monai.transforms.RestoreMaskd, keys: pred, sides: false}
    - {_target_: lungseg_monai.transforms.SaveMaskd, keys: pred, output_dir: "$@job.masks_dir"}
evaluating:
  - {_target_: lungseg_monai.training.check_invocation}
  - "$@settings.announce()"
  - "$@job.run(@evaluator)"
run: "%evaluating"
