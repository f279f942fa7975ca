# Cao and Zhao 2021, sections 3.1, 3.3 and 3.4.
settings: {image_size: 512, width: 32, epochs: 500, batch_size: 3, learning_rate: 0.001, kl_weight: 1.0}
network: {}
repeats: {}
optimizer: {_target_: torch.optim.Adam, _mode_: callable}
schedule: {warmup: 0, decay: false}
loss: {_target_: DiceFocalLoss, sigmoid: true}
augmentations:
  - {_target_: lungseg_monai.transforms.RandHorizontalFlipd, keys: [image, label], prob: 0.5}
  - {_target_: lungseg_monai.transforms.RandStepRotated, keys: [image, label], prob: 1.0, degrees: 20, step: 5}
  - {_target_: lungseg_monai.transforms.RandBlockMaskd, keys: image, prob: 0.5}
