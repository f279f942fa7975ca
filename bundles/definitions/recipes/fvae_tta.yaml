title: U-Net with fused variational auto-encoders and three-terminal attention
source: Cao and Zhao 2021, Automatic lung segmentation algorithm on chest X-ray images based on fusion variational auto-encoder and three-terminal attention mechanism
paper: cao_zhao
network: {architecture: lungseg_monai.networks.UNet, latents: 32, attention: true}
widths: {paper: 32, cpu: 8}
train:
  presets#paper#network: {first_log_variance: 0}
choices:
  - The FVAE reduces its map to a vector by global average pooling, so any image size works.
  - It predicts log σ² with no ReLU. The paper's ReLU on σ² makes the KL infinite at 0.
    It starts at 0 in the `paper` preset, and at −6 in the narrow ones, which unit noise would drown.
  - In eval mode the latents are their means, so a film always gets the same mask.
  - The paper sums five KL terms but has four FVAEs. There are four terms here, each summed over its 32 latents.
  - The fusing convolution is followed by BatchNorm and ReLU. The bottom keeps the channels of the last level.
  - The attention enlarges the deeper features by repetition. Its squeeze-and-excitation halves the channels.
  - The attention's output is concatenated with the unpooled features, as a skip connection is in U-Net.
