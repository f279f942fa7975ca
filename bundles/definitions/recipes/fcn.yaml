title: FCN-8s on VGG16
source: Long et al. 2015, Fully convolutional networks for semantic segmentation
paper: cao_zhao
network: {architecture: lungseg_monai.networks.FCN}
widths: {paper: 64, cpu: 8}
train:
  presets#paper#settings#imagenet: cached
  presets#cpu#network: {batch_norm: true}
choices:
  - The `paper` preset starts from the ImageNet weights `timm/vgg16.tv_in1k`. It reads them from Hugging Face's
    cache or from `--imagenet FILE`, and fetches them only with `--imagenet download`.
  - The narrow presets start from random weights, and so add BatchNorm.
  - Convolutions are padded instead of cropped, and scores are enlarged bilinearly with no learned filter.
