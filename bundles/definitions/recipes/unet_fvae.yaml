title: U-Net with fused variational auto-encoders and plain skip connections
source: Cao and Zhao 2021, Automatic lung segmentation algorithm on chest X-ray images based on fusion variational auto-encoder and three-terminal attention mechanism
paper: cao_zhao
network: {architecture: lungseg_monai.networks.UNet, latents: 32}
widths: {paper: 32, cpu: 8}
train:
  presets#paper#network: {first_log_variance: 0}
choices:
  - This is `fvae_tta` without its attention, and shares its code and its choices for the FVAE.
