title: LF-SegNet (an approximation)
source: Mittal et al. 2018, LF-SegNet, as Cao and Zhao 2021 describe it
paper: cao_zhao
network: {architecture: lungseg_monai.networks.LFSeg}
widths: {paper: 64, cpu: 8}
choices:
  - The original's exact layers could not be found, so this is an approximation.
  - Each encoder stage adds a 1×1 convolution of its input to its output. Skip connections are added after unpooling.
