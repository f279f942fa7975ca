title: SegNet
source: Badrinarayanan et al. 2017, SegNet, a deep convolutional encoder-decoder architecture for image segmentation
paper: cao_zhao
network: {architecture: lungseg_monai.networks.SegNet}
widths: {paper: 64, cpu: 8}
choices:
  - The encoder takes one channel and starts from random weights.
