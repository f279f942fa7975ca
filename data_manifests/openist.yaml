lungseg_manifest: 1
name: openist
title: OpenIST normal chests
meaning: lungs
source: https://github.com/pi-null-mezon/OpenIST
credit: The OpenIST project
terms: No licence is given. Measure on it; never train on it.
trainable: false
by_hand: Copy the folder Datasets/Chest_x-ray from https://github.com/pi-null-mezon/OpenIST
test_ids: \d+-\d+-500-500-100
films_without_masks: true
layouts:
  # As published
  - image: "{id}.jpg"
    mask: "{id}@.png"
  # Plain copies, at any size
  - image: images/{id}.*
    mask: masks/{id}.*
