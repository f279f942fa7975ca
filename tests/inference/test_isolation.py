"""`predict` needs neither the network nor torch."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.inference.films import phantom, save_film
from tests.io.dicoms import levels, make_dicom, save_dicom

# Forked workers inherit the hook.
WATCHED = """
import os, socket, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        event = "telemetry off" if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else "telemetry on"
    elif event == "import" and arguments[0] in ("torch", "monai", "ignite", "itk", "matplotlib"):
        event = arguments[0]
    elif not event.startswith("socket.") or event == "socket.gethostname":
        return
    elif event == "socket.__new__" and arguments[1] == socket.AF_UNIX:
        return
    elif sys._getframe(1).f_code.co_name == "_has_ipv6" or sys._getframe(2).f_code.co_name == "_has_ipv6":
        return  # pydicom imports urllib3 if it is there, which binds ::1 and closes the socket again
    with open("events", "a") as file:
        print(event, file=file)
sys.addaudithook(watch)
from lungseg_monai.cli import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_film(Path("in/a.jpg"), kind="JPEG")
    save_dicom(make_dicom(levels(phantom()[0], 4095)), Path("in/b.dcm"))
    Path("list.txt").write_text("in/a.jpg\nin/b.dcm")
    arguments = ["predict", "list.txt", "-o", "out", "--model", model, "--format", "png,nifti"]
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}

    def start(*program):
        subprocess.run([*program, *arguments], check=True, env=environment, capture_output=True)
        assert len(list(Path("out/lungs").iterdir())) == 4

    return start


def test_predict_opens_no_socket_and_imports_no_torch(run):
    run(sys.executable, "-c", WATCHED)
    assert Path("events").read_text() == "telemetry off\n"


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_native_libraries_open_no_socket_either(run):
    run("strace", "-f", "-o", "calls", "-e", "trace=%network", sys.executable, "-m", "lungseg_monai")
    calls = Path("calls").read_text()
    assert "socketpair(AF_UNIX" in calls
    assert not re.search(r"(connect|listen|sendto|sendmsg|sendmmsg)\(", calls)


def test_the_package_alone_imports_nothing_heavy():
    program = "import sys, lungseg_monai.cli as c; c.build_parser(); sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
