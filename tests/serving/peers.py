"""A node in its own process, and the peers on either side of it. All listen on loopback."""

import os
import re
import subprocess
import sys
import time
from functools import cache
from io import BytesIO
from pathlib import Path

import pydicom
from pydicom import uid
from pynetdicom import AE, evt

from lungseg_monai.serving.network import TUNE
from tests.inference.films import phantom
from tests.io.dicoms import levels, make_dicom, save_dicom
from tests.programs import program

HOST = "127.0.0.1"
ROOT = Path(__file__).parents[2]
PLAIN = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
SECRETS = {"PatientName": "Secret^Name", "PatientID": "SECRET-ID", "AccessionNumber": "SECRET-NUMBER"}


@cache
def pixels(rows=96, columns=96):
    return levels(phantom(rows, columns)[0], 4095)


def film(shape=(96, 96), **tags):
    return make_dicom(pixels(*shape), 12, **SECRETS | tags)


def save_films(folder, count, **options):
    folder.mkdir(exist_ok=True)
    return [save_dicom(film(**options), folder / f"{number}.dcm") for number in range(count)]


def until(condition, seconds=90):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Node:
    def __init__(self, folder, *options, module="lungseg_monai"):
        self.spool, self._log, self.port = folder / "spool", folder / "node.log", 0
        self._command = [sys.executable, "-m", module, "serve", "--spool", self.spool, *map(str, options)]

    def start(self):
        """Each start takes the port of the first."""
        with self._log.open("a") as log:
            starts = self.log.count("Listening")
            command = [*self._command, f"--port={self.port}"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=ROOT)
        self.port = int(re.findall(r"Listening as \S+:(\d+)", self.until_logged("Listening", starts + 1))[-1])
        return self

    @property
    def log(self):
        return self._log.read_text()

    def until_logged(self, text, count=1):
        until(lambda: self.log.count(text) >= count or self.process.poll() is not None)
        assert self.log.count(text) >= count, self.log
        return self.log

    def unfinished(self):
        return [path for name in ("films", "results") for path in (self.spool / name).iterdir()]

    def until_finished(self):
        until(lambda: not self.unfinished() or self.process.poll() is not None)
        assert not self.unfinished(), self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(90)


class Archive:
    """A destination. `stored` has each object that it confirmed, as often as it came."""

    def __init__(self, syntaxes=(*PLAIN, uid.RLELossless), tls=None):
        self.stored, self.port, self._tls = [], 0, tls
        self.answer = lambda event: 0
        self._entity = AE("ARCHIVE")
        self._entity.maximum_pdu_size = 2**17
        for sop_class in (uid.SegmentationStorage, uid.EnhancedSRStorage):
            self._entity.add_supported_context(sop_class, list(syntaxes))

    def start(self):
        handlers = [TUNE, (evt.EVT_C_STORE, self._store)]
        server = self._entity.start_server((HOST, self.port), False, self._tls, handlers)
        self.port = server.server_address[1]
        return self

    def stop(self):
        self._entity.shutdown()

    @property
    def address(self):
        return f"ARCHIVE@{HOST}:{self.port}"

    def keep(self, event):
        return pydicom.dcmread(BytesIO(event.encoded_dataset()))

    def _store(self, event):
        if not (status := self.answer(event)):
            self.stored.append(self.keep(event))
        return status


def storescu(port, files, *options):
    """Send with DCMTK, which stops at the first failure. Return how many were acknowledged, and its log."""
    command = [program("storescu", "dcmtk"), "-v", "-R", "-aec", "LUNGSEG", *options, HOST, port, *files]
    environment = {name: value for name, value in os.environ.items() if name != "TCP_NODELAY"}
    said = subprocess.run(list(map(str, command)), capture_output=True, errors="replace", env=environment)
    log = said.stdout + said.stderr
    return log.count("Received Store Response (Success)"), log


def store(port, dataset, title="SENDER"):
    """Send with pynetdicom, which checks less than DCMTK. Return the response."""
    entity = AE(title)
    entity.add_requested_context(dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID)
    association = entity.associate(HOST, port, ae_title="LUNGSEG", evt_handlers=[TUNE])
    try:
        return association.send_c_store(dataset)
    finally:
        association.release()


def source_of(result):
    """The SOP Instance UID of a result's film."""
    if result.Modality == "SEG":
        return result.SourceImageSequence[0].ReferencedSOPInstanceUID
    series = result.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0]
    return series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID
