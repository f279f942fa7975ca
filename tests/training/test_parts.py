from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from monai.data import Dataset

from lungseg_monai.training import ConvMuon, EpochScores, LearningRateSchedule, ShuffledBatches, hardware


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 9), st.integers(1, 4), st.integers(1, 3), st.integers(0, 99))
def test_every_film_gets_its_share_across_epochs_and_processes(count, batch_size, processes, seed):
    films = Dataset([{"dataset": "few"}, *[{"dataset": "many"}] * count, {"dataset": "few", "group": "bad"}])
    drawn = Counter()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hardware, "world_size", lambda: processes)
        for rank in range(processes):
            patch.setattr(hardware, "rank", lambda rank=rank: rank)
            batches = ShuffledBatches(films, batch_size, films=5, repeats={"few": 3, "few/bad": 0})
            for epoch in range(1, count + 4):  # as many epochs as the pool has films, so whole rounds
                batches.shuffle(seed, epoch)
                assert len(batches.order) == len(batches) * batch_size
                drawn.update(batches.order.tolist())
    assert drawn == {0: 3 * batches.films} | dict.fromkeys(range(1, count + 1), batches.films)


def test_conv_muon_steps_like_pytorchs_muon_and_adamw():
    torch.manual_seed(0)
    shapes = [(8, 4, 3, 3), (8, 16, 3, 3), (32, 8, 1, 1), (8,)]
    ours = [torch.randn(shape).requires_grad_() for shape in shapes]
    theirs = [p.detach().clone().reshape(len(p), -1).requires_grad_() for p in ours]
    optimizers = [
        ConvMuon(ours, lr=0.1, weight_decay=0.01),
        torch.optim.Muon(theirs[:3], 0.1, 0.01, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(theirs[3:], 0.1, weight_decay=0),
    ]
    for _ in range(3):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.reshape(b.shape).clone()
        for optimizer in optimizers:
            optimizer.step()
    for a, b in zip(ours, theirs, strict=True):
        torch.testing.assert_close(a.reshape(b.shape), b, atol=0.01, rtol=0)


def test_pretrained_weights_move_a_hundredth_as_fast_all_through_the_schedule():
    fresh, pretrained = (torch.zeros(3, requires_grad=True) for _ in range(2))
    optimizer = ConvMuon([("encoder.bias", fresh), ("encoder.pretrained.bias", pretrained)], lr=0.1)
    state = SimpleNamespace(iteration=6, max_epochs=2, epoch_length=5)
    LearningRateSchedule(0.1, decay=True)(SimpleNamespace(state=state, optimizer=optimizer))
    (fresh + pretrained).sum().backward()
    optimizer.step()
    assert [fresh[0].item(), pretrained[0].item()] == pytest.approx([-0.05, -0.0005])


def test_epoch_scores_are_means_over_films():
    scores, engine = EpochScores(), SimpleNamespace(state=SimpleNamespace())
    label = torch.tensor([1.0, 1, 0, 0]).view(1, 1, 2, 2)
    half_wrong = torch.tensor([1.0, -1, 1, -1]).view(1, 1, 2, 2)
    for logits, loss, kl in (((label - 0.5).repeat(3, 1, 1, 1), 1.0, 2.0), (half_wrong, 5.0, 6.0)):
        pred = (logits, torch.tensor([kl]))
        engine.state.output = {"pred": pred, "label": label.expand_as(logits), "loss": torch.tensor(loss)}
        scores._add(engine)
    scores._finish(engine)
    assert [engine.state.metrics[key] for key in ("dice", "loss", "kl_1")] == [0.875, 2, 3]


def test_bfloat16_is_used_only_where_the_cpu_has_it(monkeypatch):
    cpu = torch.device("cpu")
    for has_it, amp, expected in (
        (True, True, torch.bfloat16),
        (True, False, torch.float32),
        (False, True, torch.float32),
    ):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda has_it=has_it: has_it)
        assert hardware.choose_precision(cpu, amp) == expected
