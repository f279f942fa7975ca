title: ResUNet
source: Zhang et al. 2018, Road extraction by deep residual U-Net
paper: resunetpp
network: {architecture: lungseg_monai.networks.ResUNet}
widths: {paper: 64, cpu: 8}
choices:
  - Shortcuts are a 1×1 convolution with BatchNorm. Features are enlarged by repetition.
