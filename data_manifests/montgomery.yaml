lungseg_manifest: 1
name: montgomery
title: Montgomery County
meaning: lungs
source: https://openi.nlm.nih.gov/imgs/collections/NLM-MontgomeryCXRSet.zip
credit: US National Library of Medicine (Jaeger et al. 2014, Candemir et al. 2014)
terms: For research; no onward sharing.
downloads:
  - https://openi.nlm.nih.gov/imgs/collections/NLM-MontgomeryCXRSet.zip
splits: montgomery.csv
field_mm: [428.05, 351.75]  # 4892 x 4020 pixels of 0.0875 mm, upright or on its side
layouts:
  # As published. The folders are named for the side of the picture, not of the patient.
  - image: CXR_png/{id}.png
    right: ManualMask/leftMask/{id}.png
    left: ManualMask/rightMask/{id}.png
  # Kaggle's "Chest Xray Masks and Labels"
  - image: CXR_png/{id}.png
    mask: masks/{id}.png
  # Plain copies, at any size
  - image: images/{id}.*
    mask: ["masks/{id}.*", "masks/{id}_mask.*"]
