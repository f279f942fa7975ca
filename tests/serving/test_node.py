"""The node as a process, with DCMTK's storescu in front of it."""

import socket
import ssl
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE

from lungseg_monai import Segmenter
from lungseg_monai.cli import main
from lungseg_monai.serving.delivery import Remote, Undelivered
from lungseg_monai.serving.settings import Peer
from lungseg_monai.serving.spool import label_for, open_spool
from tests.io.dicoms import jpeg2000, make_dicom, save_dicom
from tests.programs import program
from tests.serving.peers import HOST, SECRETS, film, pixels, save_films, source_of, store, storescu, until

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def uids(files):
    return [pydicom.dcmread(file).SOPInstanceUID for file in files]


def test_films_of_every_kind_into_a_folder(start_node, model, tmp_path, capsys):
    node = start_node("-o", tmp_path / "out")
    assert f"Listening as LUNGSEG@{HOST}" in node.log
    assert subprocess.run([program("echoscu", "dcmtk"), HOST, str(node.port)]).returncode == 0

    first = film()
    file = save_dicom(first, tmp_path / "film.dcm")
    assert storescu(node.port, [file, file])[0] == 2
    node.until_finished()
    seg, report = sorted((tmp_path / "out" / first.StudyInstanceUID).iterdir())
    lungs = Segmenter(model, threads=1)(file).lungs
    assert np.array_equal(pydicom.dcmread(seg).pixel_array, [lungs == 1, lungs == 2])
    assert source_of(pydicom.dcmread(report)) == first.SOPInstanceUID

    # Its own results, and the same film compressed with loss.
    assert storescu(node.port, [seg, report])[0] == 2
    same = {name: first.get(name) for name in ("SOPInstanceUID", "StudyInstanceUID")} | SECRETS
    lossy = make_dicom(pixels(), 12, uid.JPEG2000, jpeg2000(pixels(), 12, level=40, reversible=False), **same)
    assert storescu(node.port, [save_dicom(lossy, tmp_path / "lossy.dcm")], "-xw")[0] == 1
    node.until_logged("it has one already", 2)
    assert node.log.count("accepted") == 3 and node.log.count("delivered") == 1

    cut, blank = film(), film(PixelData=None)
    cut.PixelData, blank.PixelData = cut.PixelData[:100], bytes(len(blank.PixelData))
    odd = film(SOPInstanceUID="../../secret", StudyInstanceUID="../secret")
    assert [store(node.port, dataset).Status for dataset in (cut, blank, odd)] == [0, 0, 0]
    node.until_finished()
    node.until_logged(f"Film {label_for(cut.SOPInstanceUID)}: no result: error: the file is truncated")
    node.until_logged(f"Film {label_for(blank.SOPInstanceUID)}: no result: rejected")
    assert len(list(tmp_path.glob("out/*/*.dcm"))) == 4 and not list(tmp_path.parent.rglob("*secret*"))

    assert main(["serve", f"-o{tmp_path}", f"--model={model}", f"--spool={node.spool}"]) == 2
    assert "Another node is using" in capsys.readouterr().err
    with pytest.raises(Undelivered, match="a lungseg node"):
        Remote(Peer("LUNGSEG", HOST, node.port), "LUNGSEG", None).open()

    assert node.stop() == 0
    kept = [path.name for path in node.spool.rglob("*") if path.is_file() and path.stat().st_size]
    assert kept == ["lungseg-spool"] and node.spool.stat().st_mode & 0o077 == 0


def test_each_film_gets_one_result_through_a_kill_and_an_outage(start_node, start_archive, tmp_path):
    files, archive = save_films(tmp_path / "films", 24), start_archive()
    archive.stop()
    node = start_node("--destination", archive.address)
    with ThreadPoolExecutor(4) as senders:
        sent = senders.map(lambda part: storescu(node.port, files[part::4])[0], range(4))
        assert list(sent) == [6] * 4
    node.kill()
    assert len(node.unfinished()) >= 24

    node.start()
    node.until_logged("The destination is down", node.log.count("The destination is down") + 1)
    archive.start()
    node.until_finished()
    assert storescu(node.port, files[:3])[0] == 3
    node.until_finished()
    expected = Counter((kind, source) for source in uids(files) for kind in ("SEG", "SR"))
    assert Counter((result.Modality, source_of(result)) for result in archive.stored) == expected


def test_a_refused_result_is_kept_and_holds_up_no_other(start_node, start_archive, model, tmp_path):
    """The destination also takes only the default transfer syntax, and the second film needs RLE undone."""
    archive = start_archive(syntaxes=[uid.ImplicitVRLittleEndian])
    node = start_node("--destination", archive.address)
    refused, other = film(), film((97, 99))
    archive.answer = lambda event: 0xA700 * (source_of(event.dataset) == refused.SOPInstanceUID)
    assert [store(node.port, dataset).Status for dataset in (refused, other)] == [0, 0]
    node.until_logged(f"{label_for(other.SOPInstanceUID)}: delivered")
    node.until_logged("SEG: the destination answered 0xA700")
    lungs = Segmenter(model, threads=1)(other).lungs
    assert np.array_equal(archive.stored[0].pixel_array, [lungs == 1, lungs == 2])
    assert len(archive.stored) == 2 and len(node.unfinished()) == 1
    archive.answer = lambda event: 0
    node.until_finished()
    assert len(archive.stored) == 4


def test_limits_and_callers(start_node, start_archive, tmp_path):
    archive = start_archive()
    archive.stop()
    limits = ["--max-backlog", 2, "--max-megabytes", 1, "--callers", "SENDER,CR 1"]
    node = start_node("--destination", archive.address, "--format", "dicom-sr", *limits)
    files = save_films(tmp_path / "films", 3)
    assert "Calling AE Title Not Recognized" in storescu(node.port, files)[1]
    assert "Called AE Title Not Recognized" in storescu(node.port, files, "-aet", "CR 1", "-aec", "X")[1]
    node.until_logged("Refused 'STORESCU' at 127.0.0.1")

    for size in (1_000_000, 5_000_000):
        large = film()
        large.PixelData = bytes(size)
        answer = store(node.port, large)
        assert (answer.Status, answer.ErrorComment) == (0xA700, "the film is over the limit of 1 MB")

    for _ in range(20):  # a load balancer's port checks
        socket.create_connection((HOST, node.port)).close()
    count, said = storescu(node.port, files, "-aet", "CR 1")
    assert count == 2 and "Refused: OutOfResources" in said
    archive.start()
    node.until_logged("delivered", 2)
    assert storescu(node.port, files[2:], "-aet", "CR 1")[0] == 1
    node.until_finished()
    assert [result.Modality for result in archive.stored] == ["SR"] * 3

    caller = AE("SENDER")
    caller.add_requested_context(
        uid.ComputedRadiographyImageStorage, [uid.JPEGBaseline8Bit, uid.JPEGLossless]
    )
    caller.add_requested_context(uid.CTImageStorage)
    association = caller.associate(HOST, node.port, ae_title="LUNGSEG")
    association.release()
    assert [context.transfer_syntax for context in association.accepted_contexts] == [[uid.JPEGLossless]]


def test_an_address_that_is_not_named_is_refused(start_node, tmp_path):
    node = start_node("-o", tmp_path / "out", "--caller-addresses", "127.0.0.2")
    assert storescu(node.port, save_films(tmp_path / "films", 1))[0] == 0
    node.until_logged("not among the caller addresses")


def test_films_that_crash_or_hang_the_decoder_are_set_aside(start_node, tmp_path):
    # A film at which the node itself has died again and again, and two that are nearly there.
    with open_spool(tmp_path / "spool", 5) as spool:
        for name, wish in (("a-0.9", None), ("b-0.8", "hang"), ("c-0.8", "crash")):
            save_dicom(film(ImageComments=wish), spool.root / "films" / name)
    node = start_node("-o", tmp_path / "out", "--max-seconds", 3, module="tests.serving.fragile")
    assert [store(node.port, film(ImageComments=wish)).Status for wish in ("memory", None)] == [0, 0]
    node.until_finished()
    for text, count in {"given up": 4, "too long": 1, "Killed": 1, "MemoryError": 3, "delivered": 1}.items():
        assert node.until_logged(text, count).count(text) == count
    assert len(list(node.spool.glob("failed/*.dcm"))) == 4 and len(list(tmp_path.glob("out/*/*"))) == 2


@pytest.fixture
def certificates(tmp_path):
    """Two that sign themselves. The node trusts the first, which is also its own."""
    for name in ("trusted", "stranger"):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{HOST}"]
        command = [program("openssl", "openssl"), "req", "-x509", *key, *subject, "-out", f"{name}.pem"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    return [(tmp_path / f"{name}.pem", tmp_path / f"{name}.key") for name in ("trusted", "stranger")]


def test_tls_both_ways(start_node, start_archive, certificates, tmp_path):
    (trusted, key), stranger = certificates
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=trusted)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(*stranger)
    archive = start_archive(tls=context)
    tls = ["--tls-certificate", trusted, "--tls-key", key, "--tls-ca", trusted]
    node = start_node("--destination", archive.address, *tls)
    files = save_films(tmp_path / "films", 1)
    with socket.create_connection((HOST, node.port)) as stalled:
        stalled.sendall(b"\x16")
        for options in ([], ["+tla", "+cf", trusted], ["+tls", *stranger[::-1], "+cf", trusted]):
            assert storescu(node.port, files, *options)[0] == 0
        assert storescu(node.port, files, "+tls", key, trusted, "+cf", trusted)[0] == 1
    node.until_logged("TLS failed")
    assert not archive.stored
    context.load_cert_chain(trusted, key)
    until(lambda: len(archive.stored) == 2)


def test_unusable_certificates(certificates, model, tmp_path, capsys):
    (trusted, _), (_, other_key) = certificates
    for key, cause in ((other_key, "a key that fits"), (tmp_path / "absent", "No such file")):
        words = ["serve", "-o", tmp_path, "--model", model, "--tls-certificate", trusted, "--tls-key", key]
        assert main(list(map(str, words))) == 2 and cause in capsys.readouterr().err
