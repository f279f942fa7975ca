title: ResUNet++
source: Deep neural network for lung image segmentation on chest X-ray; the network is from Jha et al. 2019, ResUNet++
paper: resunetpp
network: {architecture: lungseg_monai.networks.ResUNetPlusPlus}
widths: {paper: 16, cpu: 4}
choices:
  - The lung paper names squeeze-and-excitation only in the encoder. It is in the decoder too, as in Jha's network.
  - Squeeze-and-excitation has reduction 8, at least two hidden units and no biases. The attention has no sigmoid.
  - The lung paper gives only the image size and the Dice loss. Nadam at 0.0001, batches of 8 and up to 200 epochs
    are Jha's. Training stops after 20 epochs without a better validation Dice, and has no augmentation.
