# The ResUNet++ lung paper gives the size and the loss. The rest is from Jha et al. 2019.
settings: {image_size: 256, width: 16, epochs: 200, batch_size: 8, learning_rate: 0.0001, kl_weight: 0.0, patience: 20}
network: {}
repeats: {}
optimizer: {_target_: torch.optim.NAdam, _mode_: callable}
schedule: {warmup: 0, decay: false}
loss: {_target_: DiceLoss, sigmoid: true}
augmentations: []
