title: VAE U-Net (lungVAE)
source: Selvan et al. 2020, Lung segmentation from chest X-rays using variational data imputation
paper: cao_zhao
network: {architecture: lungseg_monai.networks.VAEUNet, latents: 8}
widths: {paper: 16, cpu: 8}
choices:
  - The latent encoder reads, and the latents write, maps of a fixed size that are resampled, so any multiple of 64 works.
  - In eval mode the latents are their means, so a film always gets the same mask.
  - The `paper` preset has Cao and Zhao's loss, like their other baselines. Selvan's cross-entropy is
    `--presets#paper#loss#lambda_dice 0 --presets#paper#loss#gamma 0`.
