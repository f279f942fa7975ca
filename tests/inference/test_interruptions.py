"""Crashes, kills and full disks. Faults are planted in the parent, and forked workers inherit them."""

import errno
import faulthandler
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lungseg_monai.inference import segmenter
from lungseg_monai.inference.batch import outputs
from tests.inference.films import contents, save_film
from tests.inference.tiny_model import write_model

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs forked workers and /proc")

# Stops with the fifth film's mask half written or just finished, for as long as the file `hold` exists.
HOLDING = """
import os, pathlib, sys, time
from lungseg_monai.cli import main
replace = pathlib.Path.replace
def hold(partial, path):
    if path.name != "4.png" or sys.argv[1] == "after":
        replace(partial, path)
    if path.name == "4.png":
        pathlib.Path("hold").touch()
        while os.path.exists("hold"):
            time.sleep(0.01)
        if sys.argv[1] == "before":
            replace(partial, path)
pathlib.Path.replace = hold
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def undisturbed(predict):
    for seed in range(10):
        save_film(Path(f"in/{seed}.png"), seed)
    predict("in", out="undisturbed")
    return contents("undisturbed")


@pytest.fixture
def start(model):
    started = []

    def run(*program, model=model, **options):
        command = [sys.executable, *program, "predict", "in", "-o", "out", "--model", model, "--workers", "2"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, start_new_session=True, **pipes, **options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_the_same_command_finishes_a_stopped_run(undisturbed, start, predict, capsys, how):
    run = start("-c", HOLDING, "before", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(Path("hold").exists)
    workers = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    assert len(workers) == 2
    if how == "kill":
        run.kill()
    else:
        os.killpg(run.pid, signal.SIGINT)
        complaint = run.communicate()[1]
        assert run.returncode == 130 and "Traceback" not in complaint
    wait_until(lambda: not any(map(is_running, workers)))
    assert any(Path("out/lungs").glob(".partial*")) == (how == "kill")
    assert not Path("out/lungs/4.png").exists() and not Path("out/results.csv").exists()
    capsys.readouterr()
    predict("in")
    assert contents("out") == undisturbed
    assert " 10 read" not in capsys.readouterr().out


def test_a_killed_run_of_another_model_leaves_none_of_its_masks(undisturbed, start, predict):
    predict("in")
    run = start("-c", HOLDING, "after", model=write_model(Path("other.onnx"), threshold=0.45))
    wait_until(Path("hold").exists)
    run.kill()
    run.communicate()
    assert contents("out") != undisturbed
    predict("in")
    assert contents("out") == undisturbed


def test_a_second_run_waits_for_the_first(undisturbed, start):
    first = start("-c", HOLDING, "before")
    wait_until(Path("hold").exists)
    second = start("-m", "lungseg_monai")
    assert "Waiting for another run" in second.stderr.readline()
    Path("hold").unlink()
    assert (first.wait(), second.wait()) == (0, 0)
    assert "10 files, 0 read" in second.stdout.read()
    assert contents("out") == undisturbed


def test_a_crashing_decoder_costs_only_its_film(undisturbed, predict, monkeypatch):
    read = segmenter.read_radiograph

    def crash(source, min_size):
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        source = os.path.relpath(source)
        if source == "in/7.png" and not Path("once").exists():
            Path("once").touch()
            signal.raise_signal(signal.SIGKILL)
        if number := {"in/0.png": signal.SIGSEGV, "in/1.png": signal.SIGKILL}.get(source):
            signal.raise_signal(number)
        if source == "in/9.png":
            raise ValueError("Phantom^Chest")
        return read(source, min_size)

    with monkeypatch.context() as patch:
        patch.setattr(segmenter, "read_radiograph", crash)
        rows = predict("in", status=1)
    assert {path: row["message"] for path, row in rows.items() if row["status"] == "error"} == {
        "in/0.png": "the process that read the file crashed: Segmentation fault",
        "in/1.png": "the process that read the file crashed: Killed",
        "in/9.png": "the film could not be segmented (ValueError)",
    }
    predict("in")
    assert contents("out") == undisturbed


def test_a_full_disk_stops_the_run(undisturbed, predict, monkeypatch, capsys):
    write = outputs.write_mask_png

    def fill(path, mask):
        if path.name >= "5":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, mask)

    with monkeypatch.context() as patch:
        patch.setattr(outputs, "write_mask_png", fill)
        assert predict("in", status=1) is None
    assert "Cannot write to out: No space left on device" in capsys.readouterr().err
    predict("in")
    assert contents("out") == undisturbed


def test_a_journal_that_cannot_grow_stops_the_run(undisturbed, start, predict):
    run = start(
        "-m", "lungseg_monai", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))
    )
    complaint = run.communicate()[1]
    assert run.returncode == 1 and "same command finishes" in complaint and "Traceback" not in complaint
    predict("in")
    assert contents("out") == undisturbed


def test_one_mask_that_cannot_be_written_is_one_error(undisturbed, predict):
    predict("in/0.png")
    Path("out/lungs/3.png").mkdir()
    rows = predict("in", status=1)
    assert {path: row["message"] for path, row in rows.items() if row["status"] == "error"} == {
        "in/3.png": "the mask cannot be written: Is a directory"
    }
