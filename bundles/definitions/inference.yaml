job:
  _target_: lungseg_monai.training.Inference
  settings: "@settings"
preprocessing:
  _target_: Compose
  transforms:
    - {_target_: lungseg_monai.transforms.LoadRadiographd, keys: image, min_size: "$2 * @settings.image_size"}
    - {_target_: lungseg_monai.transforms.CropBorderd, keys: image}
    - {_target_: lungseg_monai.transforms.ResizeSquared, keys: image, size: "$@settings.image_size"}
    - {_target_: lungseg_monai.transforms.NormaliseTonesd, keys: image}
    - {_target_: lungseg_monai.transforms.ToChannelTensord, keys: image}
postprocessing:
  _target_: Compose
  transforms:
    - {_target_: lungseg_monai.transforms.NameChannelsd, keys: pred, names: "$@settings.weights.record.outputs"}
    - {_target_: lungseg_monai.transforms.KeepLungsd, keys: pred}
    - {_target_: lungseg_monai.transforms.JudgeMasksd, keys: pred}
    - {_target_: lungseg_monai.transforms.RestoreMaskd, keys: pred, sides: true, runs: true}
    - {_target_: lungseg_monai.transforms.SaveMaskd, keys: pred, output_dir: "$@job.output_dir"}
inferring:
  - {_target_: lungseg_monai.training.check_invocation}
  - "$@settings.announce()"
  - "$@job.run(@evaluator)"
run: "%inferring"
