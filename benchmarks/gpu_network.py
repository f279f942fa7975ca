"""Milliseconds a film of the first paper's network at 512² on a GPU. The paper gives 44 on a 2080 Ti."""

import time

import torch

from lungseg_monai.networks import UNet
from lungseg_monai.training import AutocastInferer, hardware

REPEATS = 50


@torch.inference_mode()
def main() -> None:
    device = hardware.choose_device("cuda")
    hardware.tune_for_training(device)
    network = hardware.place(UNet(latents=32, attention=True), device).eval()
    infer = AutocastInferer(hardware.choose_precision(device, amp=True))
    for batch in (1, 16):
        films = torch.rand(batch, 1, 512, 512, device=device)
        for _ in range(2):  # the first round warms up
            began = time.perf_counter()
            for _ in range(REPEATS):
                infer(films, network)
            torch.cuda.synchronize()
        each = 1000 * (time.perf_counter() - began) / (REPEATS * batch)
        print(
            f"{torch.cuda.get_device_name()}, batches of {batch}: {each:.2f} ms a film (goal on an H100: 2)"
        )


if __name__ == "__main__":
    main()
