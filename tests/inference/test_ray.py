"""`--ray`. Ray starts only in a network namespace that has nothing but loopback."""

import importlib.util
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from lungseg_monai import __version__
from lungseg_monai.errors import LungsegError
from lungseg_monai.inference.batch import ray_workers
from tests.inference.films import contents, save_film

ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
JOB = ["in", "--format", "png,coco", "--workers", "1"]

# Ray's workers import this as they start. The first one to write the fourth mask is killed at it.
SITE = """
import os, signal, sys
def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("lungs/3.png") and not os.path.exists({flag!r}):
        open({flag!r}, "w").close()
        signal.raise_signal(signal.SIGKILL)
sys.addaudithook(watch)
"""
# Holds an instance, and gives its address to the command, which runs from another folder than the workers.
CLUSTER = """
import os, subprocess, sys
from lungseg_monai.inference.batch.ray_workers import _connected
here = os.getcwd()
os.chdir("/")
with _connected("local", 1) as ray:
    command = [sys.executable, "-m", "lungseg_monai", *sys.argv[1:], ray.get_runtime_context().gcs_address]
    sys.exit(subprocess.call(command, cwd=here))
"""

needs_ray = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")


@pytest.fixture
def on_ray(predict, model, tmp_path):
    """Run with a worker killed on the way, and compare the folder with a plain run's."""
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs unshare, ip and the right to make a network namespace")
    for seed in range(6):
        save_film(Path(f"in/{seed}.png"), seed)
    Path("in/notes").write_text("words")
    predict(*JOB, out="plain")
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(SITE.format(flag=str(tmp_path / "killed")))

    def run(*program):
        command = [*ISOLATED, *program, "predict", *JOB, "-o", "out", "--model", model, "--ray"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        assert Path("killed").exists()
        assert contents("out") == contents("plain")

    return run


@needs_ray
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_local_instance_stays_on_loopback(on_ray):
    trace = ["strace", "-f", "--seccomp-bpf", "-o", "calls", "-e", "trace=connect,bind,listen,sendto"]
    on_ray(*trace, sys.executable, "-m", "lungseg_monai")
    calls = Path("calls").read_text()
    places = re.findall(r'(\w+)\(\d+, .*?sin6?_port=htons\((\d+)\).*?"([\d.:a-f]+)"', calls)
    assert any(call == "connect" for call, _, _ in places)
    assert all(port != "53" for _, port, _ in places)
    assert {
        (call, host) for call, _, host in places if not re.fullmatch(r"(::ffff:)?127\.0\.0\.1|::1", host)
    } == set()


@needs_ray
def test_a_cluster_by_its_address(on_ray):
    on_ray(sys.executable, "-c", CLUSTER)


@needs_ray
def test_a_finished_job_starts_no_ray(predict, monkeypatch):
    rows = predict(save_film(Path("a.png")))
    monkeypatch.delattr(ray_workers, "_connected")
    assert predict("a.png", "--ray") == rows


@needs_ray
def test_wrong_addresses_are_refused_at_once(predict, capsys):
    predict(save_film(Path("a.png")), "--ray", "b.png", status=2)
    assert "Put the inputs before it" in capsys.readouterr().err
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        predict("a.png", "--ray", f"127.0.0.1:{not_listening.getsockname()[1]}", status=1)
    assert "No Ray cluster answers" in capsys.readouterr().err
    assert not Path("out").exists()


@needs_ray
def test_a_worker_checks_its_version_and_its_view_of_the_folder(tmp_path):
    for version, folder, cause in (("0", tmp_path, "needs 0"), (__version__, tmp_path / "no", "shared file")):
        outcome = ray_workers._do_job([None], version, folder, None)
        assert isinstance(outcome, LungsegError) and cause in str(outcome)


def test_without_ray_one_line_says_what_to_install(predict, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    predict(save_film(Path("a.png")), "--ray", status=2)
    assert capsys.readouterr().err == "lungseg: error: --ray needs Ray: pip install 'lungseg_monai[ray]'\n"
