title: Attention U-Net
source: Oktay et al. 2018, Attention U-Net, learning where to look for the pancreas
paper: cao_zhao
network: {architecture: lungseg_monai.networks.AttentionUNet}
widths: {paper: 32, cpu: 8}
choices:
  - The original is 3D. This one has the width of `unet`, a gate on all four skip connections and no deep supervision.
  - Gates work on the coarser grid and are enlarged bilinearly. Features are enlarged by repetition.
