"""`--device`. The process that batches films is the same on a CPU, so most of it is tested without a GPU."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from lungseg_monai import Segmenter
from lungseg_monai.errors import LungsegError, UsageError
from lungseg_monai.inference import runtime
from lungseg_monai.inference.batch import gpu, run
from lungseg_monai.inference.model_info import OUTPUT_NAME
from tests.inference.films import read_png, save_film, worse_dice
from tests.inference.tiny_model import SIZE


def has_gpu():
    try:
        return bool(Segmenter(device="cuda"))
    except UsageError:
        return False


@pytest.fixture
def films(predict):
    for seed in range(12):
        save_film(Path(f"in/{seed}.png"), seed=seed)
    Path("in/broken.png").write_bytes(Path("in/0.png").read_bytes()[:200])


def test_batched_films_get_the_masks_of_a_plain_run(predict, films, monkeypatch):
    plain = predict("in", out="plain", status=1)
    monkeypatch.setattr(run, "find_gpu", lambda device: 0)
    assert predict("in", "--workers", 5, status=1) == plain
    for mask in Path("plain/lungs").iterdir():
        assert mask.read_bytes() == Path("out/lungs", mask.name).read_bytes()
    assert not multiprocessing.active_children()


def test_films_that_wait_together_share_a_batch_and_get_their_own_answers(segment, monkeypatch):
    def slow_and_counting(self, images, run=runtime.Session.__call__):
        multiprocessing.Event().wait(0.2)
        return run(self, images) | {"size": np.full(len(images), len(images))}

    images = np.random.default_rng(0).random((6, 1, 1, SIZE, SIZE), np.float32)
    expected = [segment.model.run(image)[OUTPUT_NAME] for image in images]
    monkeypatch.setattr(runtime.Session, "__call__", slow_and_counting)
    with gpu.shared_session(segment.model.content, "cpu") as session, ThreadPoolExecutor(6) as pool:
        copies = [pickle.loads(pickle.dumps(session)) for _ in images]
        answers = list(pool.map(lambda copy, image: copy(image), copies, images))
    np.testing.assert_allclose([answer[OUTPUT_NAME] for answer in answers], expected, atol=1e-4)
    assert max(answer["size"] for answer in answers) > 1


def test_a_gpu_process_that_dies_gives_an_error_and_no_wait(segment):
    image = np.zeros((1, 1, SIZE, SIZE), np.float32)
    with gpu.shared_session(segment.model.content, "cpu") as session:
        session(image)
        (process,) = multiprocessing.active_children()
        process.kill()
        process.join()
        with pytest.raises(LungsegError, match="GPU has ended"):
            session(image)


@pytest.mark.parametrize(("device", "cause"), [("gpu", "cpu, cuda or cuda:N"), ("cuda:99", "cuda:99")])
def test_a_device_that_is_not_there_is_an_error(predict, films, capsys, device, cause):
    predict("in", "--device", device, status=2)
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()


def test_the_gpu_build_never_falls_back_to_the_cpu(predict, films, capsys, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [runtime._CUDA])
    predict("in", "--device", "cuda:99", status=2)
    assert "There is no cuda:99" in capsys.readouterr().err


@pytest.mark.skipif(not has_gpu(), reason="needs a CUDA GPU and onnxruntime-gpu")
def test_cuda_gives_the_masks_of_the_cpu(predict, films):
    options = "in", "--model", "lungseg", "--keep-rejected"
    predict(*options, out="plain", status=1)
    predict(*options, "--device", "cuda", "--workers", 6, status=1)
    for mask in Path("plain/lungs").iterdir():
        assert worse_dice(read_png(mask), read_png(Path("out/lungs", mask.name))) > 0.999
