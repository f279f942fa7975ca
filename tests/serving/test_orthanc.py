"""The set-up of docker/compose.yaml, with Debian's Orthanc and no containers.

That Orthanc listens on every address, so all of it runs in a network namespace that has only loopback.
"""

import json
import subprocess
import sys
from contextlib import ExitStack, suppress
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path

import numpy as np
import pydicom
import pytest
import yaml

from lungseg_monai import Segmenter
from lungseg_monai.serving.settings import load_settings
from tests.io.dicoms import save_dicom
from tests.programs import program
from tests.serving.peers import HOST, ROOT, Node, film, source_of, storescu, until

DOCKER = ROOT / "docker"


def test_the_compose_file_fits_its_settings():
    services = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
    mounts = {name: dict(line.split(":")[1::-1] for line in services[name]["volumes"]) for name in services}
    node = load_settings(DOCKER / mounts["lungseg"][services["lungseg"]["command"][-1]], {})
    orthanc = json.loads((DOCKER / mounts["orthanc"]["/etc/orthanc/orthanc.json"]).read_text())
    assert orthanc["DicomModalities"] == {"lungseg": [node.title, "lungseg", node.port]}
    assert node.destination == (orthanc["DicomAet"], "orthanc", 4242) and node.callers == (
        orthanc["DicomAet"],
    )
    assert (DOCKER / mounts["orthanc"][orthanc["LuaScripts"][0]]).is_file()
    assert node.spool.parent.as_posix() in mounts["lungseg"] and "ports" not in services["lungseg"]
    assert all(port.startswith(f"{HOST}:") for port in services["orthanc"]["ports"])


def test_orthanc_forwards_films_and_stores_their_results(model, tmp_path):
    program("storescu", "dcmtk")
    isolated = [program("unshare", "util-linux"), "--map-root-user", "--net", "--pid", "--kill-child"]
    arguments = [program("Orthanc", "orthanc"), program("ip", "iproute2"), model, tmp_path]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("needs leave to make a network namespace")
    subprocess.run([*isolated, sys.executable, "-m", __name__, *arguments], cwd=ROOT, check=True, timeout=300)


def ask(path, body=None):
    connection = HTTPConnection(HOST, 8042)
    connection.request("POST" if body else "GET", path, body and json.dumps(body))
    response = connection.getresponse()
    assert response.status == 200
    return response.read()


def instances():
    with suppress(ConnectionError):
        return json.loads(ask("/instances"))


def round_trip(orthanc, ip, model, folder):
    subprocess.run([ip, "link", "set", "lo", "up"], check=True)
    with ExitStack() as stack:
        local = ["--host", HOST, "--destination", f"ORTHANC@{HOST}:4242", "--model", model, "--workers", 1]
        node = Node(folder, "--config", DOCKER / "node.yaml", *local).start()
        stack.callback(node.kill)
        settings = json.loads((DOCKER / "orthanc.json").read_text()) | {
            "DicomModalities": {"lungseg": ["LUNGSEG", HOST, node.port]},
            "LuaScripts": [str(DOCKER / "forward.lua")],
            "StorageDirectory": str(folder / "archive"),
            "AuthenticationEnabled": False,
        }
        (folder / "orthanc.json").write_text(json.dumps(settings))
        stack.callback(stack.enter_context(subprocess.Popen([orthanc, folder / "orthanc.json"])).kill)
        until(lambda: instances() == [])

        films = [film(), film((97, 99), PatientName="Müller^Zoë", SpecificCharacterSet="ISO_IR 100")]
        files = [save_dicom(dataset, folder / f"{number}.dcm") for number, dataset in enumerate(films)]
        assert storescu(4242, files)[0] == 2
        until(lambda: len(instances()) == 6)
        assert len(json.loads(ask("/studies"))) == 2 and len(json.loads(ask("/patients"))) == 1
        stored = [pydicom.dcmread(BytesIO(ask(f"/instances/{name}/file"))) for name in instances()]
        segmentations = {source_of(found): found for found in stored if found.Modality == "SEG"}
        for dataset in films:
            lungs = Segmenter(model, threads=1)(dataset).lungs
            assert np.array_equal(segmentations[dataset.SOPInstanceUID].pixel_array, [lungs == 1, lungs == 2])

        # Whole studies, results included, as a user would send them from Orthanc's page.
        answer = json.loads(ask("/modalities/lungseg/store", {"Resources": json.loads(ask("/studies"))}))
        assert (answer["InstancesCount"], answer["FailedInstancesCount"]) == (6, 0)
        node.until_logged("it has one already", 2)
        assert node.stop() == 0 and node.log.count("delivered") == 2 and len(instances()) == 6


if __name__ == "__main__":
    round_trip(*map(Path, sys.argv[1:]))
