# The top of every workflow. A setting that is null takes its value from the weights or the preset.
bundle: null
bundle_root:
  _target_: lungseg_monai.training.find_bundle_root
dataset_dir: null
manifest: null
output_dir: null
weights: null
batch_size: null
image_size: null
width: null
device: null
amp: null

# The network of the bundle's own weights, or else the paper's. Workflows rebuild it at their own width.
network_def:
  _target_: lungseg_monai.networks.create_network
