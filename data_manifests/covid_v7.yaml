lungseg_manifest: 1
name: covid_v7
title: COVID-19 image collection with V7's masks
meaning: whole_lungs
source: https://github.com/v7labs/covid-19-xray-dataset
credit: Films collected by Cohen et al. 2020; masks by V7 and CloudFactory
terms: Each film has its own licence, given in the collection's metadata; masks CC BY 4.0.
by_hand: >-
  Get the films and outlines from https://github.com/v7labs/covid-19-xray-dataset
  and draw the outlines as masks, to make
  covid_v7/images/NAME.jpg and covid_v7/masks/NAME.png
splits: covid_v7.csv  # patients are numbered as in the collection, and in covid_radiologist
layouts:
  # Plain copies. Other people's masks exist for these films, so the folder must bear the set's name.
  - image: covid_v7/images/{id}.*
    mask: covid_v7/masks/{id}.*
