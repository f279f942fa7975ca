"""Shards of one job, in any order and with any fate, end in the folder of a plain run."""

import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lungseg_monai.cli import main
from lungseg_monai.inference.batch import run
from lungseg_monai.inference.batch.shards import Shard
from lungseg_monai.inference.batch.workers import usable_cores
from tests.inference.films import contents, save_film
from tests.inference.tiny_model import write_model

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and CPU affinity")

# Several of these would have the same mask, if each shard named only its own.
NAMES = ["x", "x.png", "X.png", "x~2.png", "y", "y.png/z", "p/a.png", "p/b.png", "q/a.png"]
JOB = ("in", "--format", "png,coco,chexmask", "--workers", "1")


@pytest.fixture
def plain(predict):
    for seed, name in enumerate(NAMES):
        save_film(Path("in", name), seed)
    Path("in/notes").write_text("words")
    predict(*JOB, out="plain")
    return contents("plain")


@pytest.fixture
def shard(predict, capsys):
    """Run a shard, and return what it printed."""

    def run(part, *arguments, **options):
        capsys.readouterr()
        predict(*JOB, "--shard", part, *arguments, **options)
        return capsys.readouterr().out

    return run


def files_read(printed):
    return int(re.search(r"(\d+) read in this run", printed)[1])


def in_a_process(model, part, prepare):
    def work():
        prepare()
        sys.exit(main(["predict", *JOB, "-o", "out", "--model", str(model), "--shard", part, "-q"]))

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


@pytest.mark.parametrize("numbers", [(0, 1, 2), (3, 2, 1)])
def test_the_last_shard_writes_the_tables(plain, shard, numbers):
    printed = [shard(f"{number}/3") for number in numbers[:2]]
    assert f"Shards not finished yet: {numbers[2]}\n" in printed[1]
    assert not list(Path("out").glob("*.*sv")) and not Path("out/coco.json").exists()
    printed.append(shard(f"{numbers[2]}/3"))
    assert "Wrote out/results.csv" in printed[2]
    assert sum(map(files_read, printed)) == len(NAMES) + 1
    assert contents("out") == plain


@settings(max_examples=5, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(0, 5), min_size=1, max_size=3), st.permutations(range(2)))
def test_another_number_of_shards_does_only_the_rest(plain, shard, before, after):
    shutil.rmtree("out", ignore_errors=True)
    parts = [*(f"{number}/5" for number in before), *(f"{number}/2" for number in after)]
    assert sum(files_read(shard(part)) for part in parts) == len(NAMES) + 1
    assert contents("out") == plain


def test_a_plain_run_stands_in_for_a_shard_that_never_came(plain, shard, predict, capsys):
    done = files_read(shard("1/2"))
    predict(*JOB)
    assert files_read(capsys.readouterr().out) == len(NAMES) + 1 - done
    assert contents("out") == plain
    assert [path.name for path in Path("out/.lungseg").glob("*.jsonl")] == ["journal.jsonl"]


def test_the_latest_model_wins_whichever_shard_ran_it(plain, shard):
    other = write_model(Path("other.onnx"), threshold=0.45)
    shard("1/1", "--model", other)
    assert contents("out") != plain
    before = Path("out/results.csv").read_bytes()
    assert "not finished yet: 2 (or 0)" in shard("1/2")
    assert Path("out/results.csv").read_bytes() == before and not Path("out/coco.json").exists()
    shard("2/2")
    assert contents("out") == plain


def test_errors_have_rows_and_fail_only_their_own_shard(plain, predict, shard):
    Path("in/p/a.png").write_bytes(b"")
    Path("in/gone").symlink_to("nowhere")
    expected = predict(*JOB, out="plain", status=1)
    failing = {Shard(0, 4).owner(name) for name in ("p/a.png", "gone")}
    for number in range(1, 5):
        shard(f"{number}/4", status=int(number in failing))
    assert [row["status"] for row in expected.values()].count("error") == 2
    assert contents("out") == contents("plain")


def test_more_shards_than_films(predict):
    save_film(Path("a.png"))
    rows = [predict("a.png", "--shard", f"{number}/3") for number in range(3)]
    assert rows[-1] == predict("a.png", out="plain")


@linux_only
def test_shards_that_end_at_the_same_moment(plain, model):
    together = multiprocessing.get_context("fork").Barrier(3, timeout=120)

    def wait_for_the_others():
        write_if_last, write_tables = run._write_if_last, run.write_tables
        run._write_if_last = lambda *arguments: (together.wait(), write_if_last(*arguments))[1]
        run.write_tables = lambda *arguments: (together.wait(), write_tables(*arguments))

    for process in [in_a_process(model, f"{number}/3", wait_for_the_others) for number in range(3)]:
        process.join()
        assert process.exitcode == 0
    assert contents("out") == plain


def test_a_slow_writer_does_not_leave_an_older_table(plain, shard, monkeypatch):
    shard("1/2")
    write_tables = run.write_tables

    def overtaken(*arguments):
        monkeypatch.setattr(run, "write_tables", write_tables)
        for name in NAMES:
            save_film(Path("in", name), 11)
        shard("1/1")
        write_tables(*arguments)

    monkeypatch.setattr(run, "write_tables", overtaken)
    shard("2/2")
    sharded = contents("out")
    shard("1/1", out="fresh")
    assert sharded == contents("fresh") != plain


@linux_only
def test_a_killed_shard_is_finished_by_the_same_command(plain, shard, model):
    owner = Shard(0, 2).owner("p/b.png")

    def die_while_writing():
        replace = Path.replace

        def kill(partial, path):
            if path.name == "b.png":
                os.kill(os.getppid(), signal.SIGKILL)
                signal.raise_signal(signal.SIGKILL)
            replace(partial, path)

        Path.replace = kill

    process = in_a_process(model, f"{owner}/2", die_while_writing)
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert f"not finished yet: {owner}" in shard(f"{3 - owner}/2")
    assert list(Path("out/lungs/p").glob(".partial*")), "it might belong to a shard that is running"
    shard(f"{owner}/2")
    assert contents("out") == plain


@pytest.mark.parametrize("part", ["4/3", "0/0", "-1/3", "1", "/3", "1/3/5", "a/b"])
def test_a_wrong_shard_is_refused(capsys, part):
    with pytest.raises(SystemExit, match="2"):
        main(["predict", "in", "-o", "out", f"--shard={part}"])
    assert "from 0 to N - 1 or from 1 to N" in capsys.readouterr().err


def test_shards_are_of_about_equal_size():
    sizes = Counter(Shard(0, 16).owner(f"p{index // 4}/view{index % 4}.jpg") for index in range(16_000))
    assert sorted(sizes) == list(range(1, 17)) and max(sizes.values()) < 1100


@linux_only
def test_the_default_number_of_workers_respects_affinity():
    """OpenCV counts once in a process, so this needs a new one."""
    program = "from lungseg_monai.inference.batch.workers import usable_cores; print(usable_cores())"
    one_core = {min(os.sched_getaffinity(0))}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], preexec_fn=lambda: os.sched_setaffinity(0, one_core)
    )
    assert int(printed) == 1 <= usable_cores() <= len(os.sched_getaffinity(0))
