"""Where results go: another node, or a folder."""

import re
import ssl
from pathlib import Path
from typing import Any, Protocol

from pydicom import Dataset, dcmread, uid
from pydicom.filereader import read_file_meta_info
from pynetdicom.association import Association

from lungseg_monai.errors import LungsegError
from lungseg_monai.inference.dicom_results.encoding import IMPLEMENTATION_UID
from lungseg_monai.io.atomic import sync_folder, write_durably
from lungseg_monai.serving import network
from lungseg_monai.serving.settings import Peer

_PLAIN = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_ALREADY_THERE = 0x0111
_WARNINGS = range(0xB000, 0xC000)  # stored, with changes (PS3.4 B.2.3)


class Undelivered(LungsegError):
    """The message names the cause, and no patient."""


class Destination(Protocol):
    def open(self) -> None:
        """Be ready for `send`, or raise `Undelivered`."""

    def send(self, file: Path) -> None:
        """Return only once the object is safe at the destination."""

    def close(self) -> None: ...


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def open(self) -> None:
        # Making it anew would hide a share that is no longer mounted.
        if not self._root.is_dir():
            raise Undelivered("the folder is gone")

    def send(self, file: Path) -> None:
        header = dcmread(file, specific_tags=["StudyInstanceUID", "SOPInstanceUID"], stop_before_pixels=True)
        study, instance = header.StudyInstanceUID, header.SOPInstanceUID
        if not re.fullmatch(r"[0-9][0-9.]*/[0-9.]+", f"{study}/{instance}"):
            raise Undelivered("a UID is not fit to be a file's name")
        write_durably(self._root / study / f"{file.stem}.{instance}.dcm", file.read_bytes())
        sync_folder(self._root)

    def close(self) -> None:
        pass


class Remote:
    """Keeps one association open from `open` to `close`."""

    def __init__(self, peer: Peer, own_title: str, tls: ssl.SSLContext | None) -> None:
        self._peer, self._tls = peer, tls
        self._association: Association | None = None
        self._entity = network.application_entity(own_title)
        self._entity.add_requested_context(uid.SegmentationStorage, _PLAIN)
        self._entity.add_requested_context(uid.SegmentationStorage, uid.RLELossless)
        self._entity.add_requested_context(uid.EnhancedSRStorage, _PLAIN)

    def open(self) -> None:
        if self._association and self._association.is_established:
            return
        title, host, port = self._peer
        options: dict[str, Any] = {
            "tls_args": self._tls and (self._tls, host),
            "evt_handlers": [network.TUNE],
        }
        try:
            association = self._entity.associate(host, port, ae_title=title, **options)
        except (OSError, UnicodeError) as error:
            raise Undelivered(f"its name gives no address ({network.describe(error)})") from None
        if not association.is_established:
            raise Undelivered(_why_not(association, bool(self._tls)))
        if association.acceptor.implementation_class_uid == IMPLEMENTATION_UID:
            association.release()
            raise Undelivered("it is a lungseg node, which would confirm the results and drop them")
        # pynetdicom's own thread polls for requests, of which there are none, and can take a response away.
        receive: Any = association.dimse.get_msg
        association.dimse.get_msg = lambda block=False: receive(True) if block else (None, None)  # type: ignore[method-assign]
        self._association = association

    def send(self, file: Path) -> None:
        self.open()
        assert self._association
        sendable = _in_accepted_syntax(file, self._association)
        status = self._association.send_c_store(sendable).get("Status")
        if status is None:
            self._association.abort()
            self._association = None
            raise Undelivered("the destination did not answer")
        if status not in (0, _ALREADY_THERE) and status not in _WARNINGS:
            raise Undelivered(f"the destination answered 0x{status:04X}")

    def close(self) -> None:
        if self._association:
            self._association.release()
        self._association = None


def _in_accepted_syntax(file: Path, association: Association) -> Path | Dataset:
    """Return the file itself where its bytes can go as they are, which saves decoding and encoding it."""
    meta = read_file_meta_info(file)
    kind, contexts = meta.MediaStorageSOPClassUID, association.accepted_contexts
    syntaxes = [context.transfer_syntax[0] for context in contexts if context.abstract_syntax == kind]
    if meta.TransferSyntaxUID in syntaxes:
        return file
    if set(syntaxes).isdisjoint(_PLAIN):
        raise Undelivered(f"the destination does not take {kind.name} uncompressed; see --format")
    dataset = dcmread(file)
    if meta.TransferSyntaxUID.is_compressed:
        dataset.decompress(decoding_plugin="pydicom", generate_instance_uid=False)
    return dataset


def _why_not(association: Association, tls: bool) -> str:
    if association.is_rejected and association.acceptor.primitive:
        return f"it rejected the association: {association.acceptor.primitive.reason_str}"
    if association.rejected_contexts:
        return "it takes neither Segmentation nor Enhanced SR"
    return "it cannot be reached" + ", or TLS failed: each certificate must suit the other side" * tls
