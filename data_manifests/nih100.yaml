lungseg_manifest: 1
name: nih100
title: NIH-100, abnormal films from ChestX-ray14
meaning: lungs
source: https://nihcc.box.com/s/r8kf5xcthjvvvf6r7l1an99e1nj4080m
credit: NIH Clinical Center; films chosen and labelled by Tang et al. 2019
terms: See the notice in the share.
by_hand: Download the folder NIH in a browser, from https://nihcc.box.com/s/r8kf5xcthjvvvf6r7l1an99e1nj4080m
test_ids: NIH_\d{4}
layouts:
  # The share's other folders hold synthetic films, which are not test data.
  - image: NIH*/images/{id}.*
    mask: ["NIH*/*/{id}_mask.*", "NIH*/masks/{id}.*"]
