lungseg_manifest: 1
name: paediatric_v7
title: Children's films with V7's masks
meaning: whole_lungs
source: https://github.com/v7labs/covid-19-xray-dataset
credit: Films by Kermany et al. 2018; masks by V7 and CloudFactory
terms: Films and masks CC BY 4.0.
by_hand: >-
  Get the films and outlines from https://github.com/v7labs/covid-19-xray-dataset
  and draw the outlines as masks, to make
  paediatric_v7/images/NAME.jpg and paediatric_v7/masks/NAME.png
splits: paediatric_v7.csv  # a film whose name gives no patient counts as its own
layouts:
  # Plain copies. Other people's masks exist for these films, so the folder must bear the set's name.
  - image: paediatric_v7/images/{id}.*
    mask: paediatric_v7/masks/{id}.*
