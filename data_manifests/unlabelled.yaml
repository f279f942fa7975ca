lungseg_manifest: 1
name: unlabelled
title: Frontal chests without masks
meaning: unlabelled
source: NIH ChestX-ray14, Kermany's children, Shenzhen, and Hannover Medical School's COVID-19 image repository
credit: >-
  Films by the NIH Clinical Center (Wang et al. 2017), Kermany et al. 2018, the US National Library of Medicine
  and Hannover Medical School
terms: Kermany's films are CC BY 4.0 and Hannover's CC BY 3.0; Shenzhen's are for research, with no onward sharing.
by_hand: Put the films that data_manifests/unlabelled.csv lists into unlabelled/GROUP/, from their sources
splits: unlabelled.csv
layouts:
  - image: unlabelled/*/{id}.*
