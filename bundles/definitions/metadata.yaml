schema: https://github.com/Project-MONAI/MONAI-extra-test-data/releases/download/0.8.1/meta_schema_20240725.json
version: null
changelog: {}
monai_version: 1.6.2
pytorch_version: 2.13.0
numpy_version: 2.4.6
required_packages_version: {pytorch-ignite: 0.5.5, fire: 0.7.1}
name: null
task: Lung segmentation on frontal chest X-rays
description: null
authors: The lungseg authors
copyright: Apache-2.0
data_source: Montgomery and Shenzhen (US National Library of Medicine; Shenzhen's masks by Stirenko et al. 2018)
data_type: DICOM, PNG, JPEG, TIFF, NIfTI, MHA, NRRD
image_classes: one channel, bone bright, 0 to 1
label_classes: one channel, 1 is lung
pred_classes: one channel of logits, positive is lung
intended_use: Research. This is not a medical device.
references: []
network_data_format:
  inputs:
    image:
      type: image
      format: magnitude
      modality: X-ray
      num_channels: 1
      spatial_shape: null
      dtype: float32
      value_range: [0, 1]
      is_patch_data: false
      channel_def: {"0": film}
  outputs:
    pred:
      type: image
      format: logits
      num_channels: 1
      spatial_shape: null
      dtype: float32
      value_range: []
      is_patch_data: false
      channel_def: {"0": lungs}
