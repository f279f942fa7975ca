"""C-ECHO and C-STORE in. Films go to the spool unread: only a worker decodes what a peer sent."""

import ipaddress
import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import evt
from pynetdicom.dsutils import encode_file_meta
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from lungseg_monai.errors import LungsegError
from lungseg_monai.serving import network
from lungseg_monai.serving.settings import Settings, address
from lungseg_monai.serving.spool import Full, Spool, label_for

log = logging.getLogger(__name__)

FILM_CLASSES = (
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
    uid.SecondaryCaptureImageStorage,
)
# The node's own results, and what else lies in a study of films. A router that was refused would retry.
IGNORED_CLASSES = (
    uid.SegmentationStorage,
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
    uid.XRayRadiationDoseSRStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage,
    uid.EncapsulatedPDFStorage,
)
# The first that a caller offers is chosen, so none is asked to compress with loss.
SYNTAXES = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.RLELossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.JPEG2000Lossless,
    uid.DeflatedExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.JPEGLSNearLossless,
    uid.HTJ2K,
    uid.JPEG2000,
    uid.JPEGExtended12Bit,
    uid.JPEGBaseline8Bit,
]
SUCCESS, OUT_OF_RESOURCES = 0x0000, 0xA700
_PREAMBLE = bytes(128) + b"DICM"
_GREETING_SECONDS = 30


@contextmanager
def listen(settings: Settings, spool: Spool, tls: ssl.SSLContext | None) -> Iterator[int]:
    """Receive until the block ends. Yields the port."""
    entity = network.application_entity(settings.title)
    entity.require_calling_aet = list(settings.callers)
    entity.require_called_aet = bool(settings.callers)
    entity.add_supported_context(Verification)
    for sop_class in (*FILM_CLASSES, *IGNORED_CLASSES):
        entity.add_supported_context(sop_class, SYNTAXES)
    handlers: list[Any] = [
        network.TUNE,
        (evt.EVT_REJECTED, _log_rejection),
        (evt.EVT_PDU_RECV, _limit_size, [settings.max_megabytes]),
        (evt.EVT_C_STORE, _store, [spool, settings.max_megabytes]),
    ]
    place = settings.host, settings.port
    try:
        server: Any = entity.make_server(place, evt_handlers=handlers, server_class=_Server)
    except OSError as error:
        raise LungsegError(f"The node cannot listen on {address(*place)}: {error.strerror}.") from None
    server.networks, server.tls = settings.caller_addresses, tls
    entity._servers.append(server)  # as `start_server` does, which takes no server class
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
        entity.shutdown()


class _Server(ThreadedAssociationServer):
    daemon_threads = True
    request_queue_size = 128
    networks: tuple
    tls: ssl.SSLContext | None

    def verify_request(self, request: Any, client_address: Any) -> bool:
        caller = ipaddress.ip_address(client_address[0])
        caller = getattr(caller, "ipv4_mapped", None) or caller
        if self.networks and not any(caller in allowed for allowed in self.networks):
            log.warning("Refused %s: not among the caller addresses", caller)
            return False
        return True

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        """Wait for a caller's first words in its own thread, before it counts as an association.

        pynetdicom would let one stalled TLS handshake stop all callers, and port checks use up the limit.
        """
        try:
            request.settimeout(_GREETING_SECONDS)
            if request.recv(1, socket.MSG_PEEK):
                connection = self.tls.wrap_socket(request, server_side=True) if self.tls else request
                return super().process_request_thread(connection, client_address)
        except OSError as error:
            log.warning("Refused %s: %s", client_address[0], network.describe(error))
        self.shutdown_request(request)


class _TooLarge(BytesIO):
    """Takes the rest of a film that is over the limit, so that the caller can be answered."""

    def write(self, data: Any) -> int:
        return len(data)


def _limit_size(event: evt.Event, megabytes: int) -> None:
    message = event.assoc.dimse.message
    if message and message.data_set and message.data_set.tell() > megabytes * 10**6:
        message.data_set = _TooLarge()


def _store(event: evt.Event, spool: Spool, megabytes: int) -> int | Dataset:
    request: Any = event.request
    if request.AffectedSOPClassUID in IGNORED_CLASSES:
        return SUCCESS
    label, content = label_for(request.AffectedSOPInstanceUID), request.DataSet.getbuffer()
    if isinstance(request.DataSet, _TooLarge) or len(content) > megabytes * 10**6:
        return _refuse(label, f"the film is over the limit of {megabytes} MB")
    try:
        spool.accept(label, _PREAMBLE, encode_file_meta(event.file_meta), content)
    except Full as error:
        return _refuse(label, str(error))
    except OSError as error:
        return _refuse(label, f"the film cannot be saved: {network.describe(error)}")
    log.info("Film %s: accepted from %r", label, event.assoc.requestor.ae_title)
    return SUCCESS


def _refuse(label: str, cause: str) -> Dataset:
    log.warning("Film %s: refused: %s", label, cause)
    status = Dataset()
    status.Status, status.ErrorComment = OUT_OF_RESOURCES, cause[:64]
    return status


def _log_rejection(event: evt.Event) -> None:
    caller, answer = event.assoc.requestor, event.assoc.acceptor.primitive
    assert answer and caller.primitive
    titles = caller.ae_title, caller.address, caller.primitive.called_ae_title
    log.warning("Refused %r at %s, which called %r: %s", *titles, answer.reason_str)
