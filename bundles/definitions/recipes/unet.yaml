title: U-Net
source: Ronneberger et al. 2015, U-Net, convolutional networks for biomedical image segmentation
paper: cao_zhao
network: {architecture: lungseg_monai.networks.UNet}
widths: {paper: 32, cpu: 8}
choices:
  - This is `fvae_tta` without FVAE or attention, so it is padded, has BatchNorm and upsamples by max-unpooling.
  - The ResUNet++ paper's U-Net is `--network_def#levels 3 --network_def#transposed True --image_size 256`.
