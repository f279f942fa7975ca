lungseg_manifest: 1
name: shenzhen
title: Shenzhen Hospital
meaning: lungs
source: https://openi.nlm.nih.gov/imgs/collections/ChinaSet_AllFiles.zip
credit: Films by the US National Library of Medicine (Jaeger et al. 2014); masks by Stirenko et al. 2018
terms: Films for research, no onward sharing; masks CC BY-NC-SA 4.0 (non-commercial).
downloads:
  - https://openi.nlm.nih.gov/imgs/collections/ChinaSet_AllFiles.zip
by_hand: The lung masks need a Kaggle login, at https://www.kaggle.com/datasets/yoctoman/shcxr-lung-mask
splits: shenzhen.csv  # the 566 of 662 films that have a mask
layouts:
  # As published, and Kaggle's "Chest Xray Masks and Labels". The library's own Annotations/masks
  # are lesions, and have other names.
  - image: CXR_png/{id}.png
    mask: mask*/{id}_mask.png
  # Plain copies, at any size
  - image: images/{id}.*
    mask: ["masks/{id}.*", "masks/{id}_mask.*"]
