lungseg_manifest: 1
name: jsrt
title: JSRT with the SCR masks
meaning: lungs
source: http://db.jsrt.or.jp/eng.php
credit: >-
  Films by the Japanese Society of Radiological Technology (Shiraishi et al. 2000);
  masks from the SCR database (van Ginneken et al. 2006)
terms: Films for research, no onward sharing; masks CC BY 4.0.
downloads:
  - https://zenodo.org/records/7056076/files/masks.zip
by_hand: The films (All247images) need registration, at http://db.jsrt.or.jp/eng.php
splits: jsrt.csv  # groups are the standard folds: odd and even case numbers
trainable_group: odd
field_mm: [358.4, 358.4]  # 2048 pixels of 0.175 mm
resized_masks: true  # published at 1024 pixels
layouts:
  # As published, with SCR's older archive
  - image: "{id}.IMG"
    right: fold*/masks/right lung/{id}.gif
    left: fold*/masks/left lung/{id}.gif
    heart: fold*/masks/heart/{id}.gif
  # As published, with the masks on Zenodo: both lungs as one label
  - image: "{id}.IMG"
    mask: masks/{id}.tif
  # Films converted to PNG, with either of those
  - image: images/{id}.*
    right: fold*/masks/right lung/{id}.gif
    left: fold*/masks/left lung/{id}.gif
    heart: fold*/masks/heart/{id}.gif
  - image: images/{id}.*
    mask: masks/{id}.tif
  # Plain copies at any size, with a label for each part or with both lungs in white
  - image: ["images/{id}.*", "cxr/{id}.*"]
    mask: masks/{id}.png
    labels: left=1,right=2,heart=3,lungs=255
