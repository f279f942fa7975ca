# The default model has no paper. This is its full recipe.
settings: {image_size: 256, width: 16, epochs: 40, films_per_epoch: 4000, batch_size: 8, learning_rate: 0.01, kl_weight: 0}
network: {}
sets: [montgomery, shenzhen, jsrt/odd, covid_v7, paediatric_v7, unlabelled, not_frontal_chest]
redraw: [shenzhen]
repeats: {montgomery: 4, jsrt: 5, covid_v7: 3, paediatric_v7: 5, not_frontal_chest: 2, not_frontal_chest/lateral: 5}
optimizer: {_target_: lungseg_monai.training.ConvMuon, _mode_: callable, weight_decay: 0.01}
schedule: {warmup: 0.03, decay: true}
loss: {_target_: lungseg_monai.losses.PartialLabelLoss}
augmentations:
  - {_target_: lungseg_monai.transforms.RandNotChestd, keys: [image, label], prob: 0.04}
  - {_target_: lungseg_monai.transforms.RandWarpd, keys: [image, label], degrees: 12, zoom: 1.25, stretch: 1.15, shift: 0.07, bend: 0.03}
  - {_target_: lungseg_monai.transforms.RandOpacityd, keys: [image, label], prob: 0.25}
  - {_target_: lungseg_monai.transforms.RandWhiteOutd, keys: image, prob: 0.12}
  - {_target_: lungseg_monai.transforms.RandClutterd, keys: image, prob: 0.3}
  - {_target_: lungseg_monai.transforms.RandToned, keys: image, prob: 0.8}
  - {_target_: lungseg_monai.transforms.RandDegraded, keys: image, prob: 0.15}
  - {_target_: lungseg_monai.transforms.RandTiltd, keys: [image, label], prob: 0}
  - {_target_: lungseg_monai.transforms.RandPosed, keys: [image, label], mirror: 0.25, misplace: 0.08}
