title: "The default model: lungs, whole lungs and heart"
source: This project
paper: lungseg
network: {architecture: lungseg_monai.networks.LungsegNet}
widths: {paper: 16, cpu: 16}
presets: # each is the paper preset, with these changes
  cpu: {settings#epochs: 20}
  teacher:
    settings#epochs: 10
    settings#films_per_epoch: 1300
    settings#batch_size: 4
    settings#learning_rate: 0.006
    settings#imagenet: cached
    settings#teacher: []
    network: {dinov2: true}
    repeats: {montgomery: 4, jsrt: 6, covid_v7: 3, paediatric_v7: 5, shenzhen/doubtful: 0, not_frontal_chest: 0}
    augmentations#0#prob: 0
    augmentations#3#prob: 0.08
    augmentations#6#prob: 0.04
    augmentations#8#misplace: 0
  # Follows a teacher run. It moves adults' whole lungs from V7's outlines to the radiologists'.
  restyle:
    settings#epochs: 1
    settings#films_per_epoch: 1000
    settings#batch_size: 4
    settings#learning_rate: 0.007
    settings#teacher: []
    sets: [montgomery, jsrt/odd, covid_radiologist/odd, paediatric_v7]
    repeats: {montgomery: 2, jsrt: 3, covid_radiologist: 28, paediatric_v7: 5}
    augmentations#0#prob: 0
    augmentations#3#prob: 0.08
    augmentations#6#prob: 0.04
    augmentations#8#misplace: 0
  # Goes on from a paper run, with plain and restyled teachers. It made the shipped weights.
  refine:
    settings#epochs: 22
    settings#films_per_epoch: 8000
    settings#learning_rate: 0.02
    sets: [montgomery, shenzhen, jsrt/odd, covid_v7, covid_radiologist/odd, paediatric_v7, unlabelled, not_frontal_chest]
    redraw: [shenzhen, covid_v7]
    repeats#jsrt: 7
    repeats#covid_radiologist: 8
    repeats#unlabelled/icu: 3
    augmentations#3#prob: 0.08
    augmentations#6#prob: 0.17
    augmentations#7#prob: 0.04
  demo:
    settings#image_size: 128
    settings#epochs: 8
    settings#films_per_epoch: 400
train:
  teacher: null
  settings#teacher: "@teacher"
  data#default_sets: "$@recipe['sets']"
  data#several_masks: true
  network#arguments: "$@recipe['network'] | {'masks': @data.outputs}"
  loss: "$@recipe['loss']"
prepare:
  train:
    _target_: lungseg_monai.transforms.FillMasksd
    keys: [image, label]
    teachers: {_target_: lungseg_monai.training.teacher_networks, definition: "@network_def", settings: "@settings", restyled: true}
    # Only V7 labelled children, and restyled teachers drift from those outlines.
    children: [paediatric_v7, unlabelled/paediatric]
    childrens_teachers:
      {_target_: lungseg_monai.training.teacher_networks, definition: "@network_def", settings: "@settings", restyled: false}
    redraw: "$@recipe['redraw']"
    inferer: "@train#inferer"
  evaluate: &put_right {_target_: lungseg_monai.transforms.PutRightd, keys: image, network: "@network"}
  inference: *put_right
metadata:
  label_classes: a channel for each of lungs, whole lungs and heart; 1 is inside
  pred_classes: a channel of logits for each of lungs, whole lungs and heart; positive is inside
  network_data_format#outputs#pred#num_channels: 3
card: lungseg_card.md
