"""The contract that every bundle's network keeps."""

import pytest
import torch
from monai.bundle import ConfigParser
from torch.optim.swa_utils import update_bn

from lungseg_monai.errors import LungsegError
from lungseg_monai.losses import VariationalLoss
from lungseg_monai.networks import FCN, ResUNetPlusPlus, UNet, VAEUNet, create_network
from lungseg_monai.training import AutocastInferer
from tests.bundles import BUNDLES, config_path


@pytest.fixture(params=[*BUNDLES, "transposed"])
def network(request):
    torch.manual_seed(1)
    if request.param == "transposed":
        return UNet(width=8, levels=3, transposed=True).eval()
    config = ConfigParser(ConfigParser.load_config_file(config_path("train", request.param)))
    config["network_def#width"] = 8
    return config.get_parsed_content("network_def")


def films(count=2):
    return torch.rand(count, 1, 64, 128, generator=torch.Generator().manual_seed(0))


def logits_of(output):
    return output[0] if isinstance(output, tuple) else output


def test_eval_mode_gives_the_same_logits_twice_and_in_any_batch(network):
    assert not network.training
    update_bn([films()], network)  # or a deep network's output would not depend on its input
    with torch.no_grad():
        first, second, alone = network(films()), network(films()), network(films()[1:])
    assert first.shape == (2, len(getattr(network, "masks", ["lungs"])), 64, 128)
    assert torch.equal(first, second)
    assert not torch.equal(first[0], first[1])
    torch.testing.assert_close(first[1:], alone, atol=1e-4, rtol=1e-4)


def test_gradients_reach_every_parameter(network):
    network.train()
    for name, parameter in network.named_parameters():
        if "excite.0" in name:  # two hidden units may both start dead, by chance
            parameter.data[1] = -parameter.data[0]
    output = network(films())
    masks = (films() > 0.5).float().expand_as(logits_of(output))
    VariationalLoss(torch.nn.BCEWithLogitsLoss())(output, masks).backward()
    assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []


def test_the_fast_training_path_computes_the_same(network):
    def step(network, inputs):
        torch.manual_seed(0)
        network.zero_grad()
        logits = logits_of(network(inputs))
        logits.square().mean().backward()
        return logits, next(network.parameters()).grad.clone()

    network.train().double()
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):  # it draws in memory order
            module.p = 0
    plain = step(network, films().double())
    fast = step(network.to(memory_format=torch.channels_last), films().double())
    torch.testing.assert_close(fast, plain, atol=1e-5, rtol=1e-4)


def test_bfloat16_training_gives_finite_float32(network):
    network.train().to(memory_format=torch.channels_last)
    logits = logits_of(AutocastInferer(torch.bfloat16)(films(), network))
    logits.mean().backward()
    assert logits.dtype == torch.float32
    assert all(p.grad.isfinite().all() for p in network.parameters() if p.grad is not None)


def test_a_wrong_size_names_the_nearest(network):
    with pytest.raises(LungsegError, match=r"not 130\. The nearest is 128"):
        network(torch.zeros(1, 1, 130, 128))


@pytest.mark.parametrize(
    ("build", "low", "high"),
    [
        (ResUNetPlusPlus, 4_062_673, 4_062_673),
        (VAEUNet, 3_375_000, 3_385_000),
        (lambda: UNet(latents=32, attention=True), 5_000_000, 6_000_000),
    ],
)
def test_published_sizes(build, low, high):
    assert low <= sum(parameter.numel() for parameter in build().parameters()) <= high


def test_each_fvae_gives_a_kl_term_in_training():
    _, kl = UNet(width=4, latents=32)(films())
    assert kl.shape == (4,)
    assert (kl > 0).all()


def test_only_networks_can_be_named():
    with pytest.raises(LungsegError, match="not a subclass"):
        create_network("builtins.dict")


def test_fcn_takes_vgg16_layers_in_order():
    network = FCN(width=2)
    layers = [m for m in network.modules() if isinstance(m, torch.nn.Conv2d)][:15]
    names = [f"features.{i}" for i in (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)]
    names += ["pre_logits.fc1", "pre_logits.fc2"]
    vgg = {
        f"{name}.{part}": torch.full_like(getattr(layer, part), number)
        for number, (name, layer) in enumerate(zip(names, layers, strict=True))
        for part in ("weight", "bias")
    }
    network.load_imagenet(vgg)
    assert [layer.weight.unique().item() for layer in layers] == list(range(15))
    with pytest.raises(LungsegError, match="needs width 64"):
        FCN(width=4).load_imagenet(vgg)
