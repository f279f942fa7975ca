lungseg_manifest: 1
name: covid_radiologist
title: COVID-19 image collection with radiologists' masks
meaning: whole_lungs
source: https://github.com/GeneralBlockchain/covid-19-chest-xray-segmentations-dataset
credit: Films collected by Cohen et al. 2020; masks by two radiologists for General Blockchain
terms: Each film has its own licence, given in the collection's metadata; masks CC BY 4.0.
by_hand: >-
  Get the films and outlines from https://github.com/GeneralBlockchain/covid-19-chest-xray-segmentations-dataset
  and draw the outlines as masks (1 the patient's left lung, 2 the right), to make
  covid_radiologist/images/NAME.jpg and covid_radiologist/masks/NAME.png
splits: covid_radiologist.csv  # patients are numbered as in the collection, and in covid_v7
trainable_group: odd  # by patient number
layouts:
  # Plain copies. Other people's masks exist for these films, so the folder must bear the set's name.
  - image: covid_radiologist/images/{id}.*
    mask: covid_radiologist/masks/{id}.*
    labels: left=1,right=2
