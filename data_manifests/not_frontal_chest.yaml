lungseg_manifest: 1
name: not_frontal_chest
title: Lateral chests, abdomens and CT slices
meaning: not_frontal_chest
source: https://github.com/ieee8023/covid-chestxray-dataset
credit: To judge by their file names, pictures from the collection of Cohen et al. 2020 and from articles indexed by Open-i
terms: Each picture has its own licence, which has not been checked.
by_hand: Put the pictures that data_manifests/not_frontal_chest.csv lists into not_frontal_chest/GROUP/
splits: not_frontal_chest.csv
layouts:
  - image: not_frontal_chest/*/{id}.*
