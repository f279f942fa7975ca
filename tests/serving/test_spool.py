import errno
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from lungseg_monai.errors import UsageError
from lungseg_monai.inference.verdict import Status
from lungseg_monai.io.atomic import write_durably
from lungseg_monai.serving.agenda import Agenda, Task
from lungseg_monai.serving.node import Node
from lungseg_monai.serving.spool import Full, Spool, attempts_at, open_spool
from lungseg_monai.serving.worker import Outcome

OBJECTS = {"SEG": b"mask", "SR": b"report"}
STEPS = 16  # renames and deletions, for a film that came twice


def drain(agenda):
    return [task.path for task in iter(lambda: agenda.take(0), None)]


def test_a_film_is_on_disk_under_its_name_before_it_is_acknowledged(tmp_path, monkeypatch):
    spool, synced = Spool(tmp_path, 5), []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    spool.accept("a", b"fi", b"lm")
    (film,) = drain(spool.films)
    assert film.read_bytes() == b"film" and synced == [film.stat().st_ino, film.parent.stat().st_ino]


def test_a_full_disk_takes_no_film(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    spool = Spool(tmp_path, 5)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        spool.accept("a", b"film")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(Full):
        spool.accept("a", b"film")
    assert spool.backlog == 0 and not list(tmp_path.glob("*/*"))


@pytest.mark.parametrize("last_step", range(1, STEPS + 1))
def test_a_kill_after_any_step_loses_nothing_and_repeats_no_film(tmp_path, monkeypatch, last_step):
    """The folder is copied as it lies after a step, and a second node carries on from the copy."""
    spool, steps, delivered, before_the_kill = Spool(tmp_path, 5), [], [], []
    copy = tmp_path.with_name(f"{tmp_path.name}-killed")

    def watched(call):
        def step(*arguments, **options):
            done = call(*arguments, **options)
            steps.append(call)
            if len(steps) == last_step:
                before_the_kill.extend(delivered)
                shutil.copytree(tmp_path, copy)
            return done

        return step

    def run(spool):
        for film in drain(spool.films):
            spool.finish(spool.count_attempt(film), "key", OBJECTS)
        for result in drain(spool.results):
            for file in sorted(result.iterdir()):
                delivered.append(file.read_bytes())
                file.unlink()
            spool.mark_delivered(result)

    spool.accept("a", b"film")
    spool.accept("a", b"film")
    with monkeypatch.context() as patch:
        for owner, name in ((os, "rename"), (os, "replace"), (os, "unlink"), (os, "rmdir"), (Path, "touch")):
            patch.setattr(owner, name, watched(getattr(owner, name)))
        run(spool)
    assert len(steps) == STEPS
    delivered[:] = before_the_kill
    run(second := Spool(copy, 5))
    assert delivered == list(OBJECTS.values()) and second.backlog == 0
    assert list(copy.glob("*/*")) == [copy / "delivered" / "a-key"]


def test_a_film_waits_while_its_result_cannot_be_saved(tmp_path, monkeypatch):
    def fail(_):
        node.stop()
        raise OSError(errno.ENOSPC, "No space left on device")

    spool = Spool(tmp_path, 5)
    spool.accept("a", b"film")
    node = Node(spool, [Mock(return_value=Outcome(Status.OK, "", "key", OBJECTS))])
    monkeypatch.setattr(os, "fsync", fail)
    node.segment_films()
    (film,) = tmp_path.glob("*/*")
    assert film.read_bytes() == b"film" and attempts_at(film) == 0 and spool.backlog == 1


def test_writing_again_leaves_nothing_of_a_killed_writer(tmp_path):
    (tmp_path / ".partial-SEG.1.dcm").write_bytes(b"half")
    write_durably(tmp_path / "SEG.1.dcm", b"whole")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


def test_old_marks_and_failures_are_forgotten(tmp_path):
    spool = Spool(tmp_path, 5)
    for name in ("failed/old", "failed/new", "delivered/old", "delivered/new", "films/old-0.0"):
        (tmp_path / name).touch()
        if "old" in name:
            os.utime(tmp_path / name, (0, 0))
    spool.forget_old()
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["new", "new", "old-0.0"]


def test_a_spool_of_another_version(tmp_path):
    (tmp_path / "lungseg-spool").write_text("2")
    with pytest.raises(UsageError, match="another version"), open_spool(tmp_path, 5):
        pass


def test_a_task_that_is_put_off_holds_up_no_other():
    agenda = Agenda()
    assert agenda.put_off(Task(Path("refused"), failures=5000)) == 600
    for name in "ab":
        agenda.put(Task(Path(name)))
    assert agenda.take(0, leave=3) is None
    assert drain(agenda) == [Path("a"), Path("b")]
