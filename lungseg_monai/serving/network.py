"""pynetdicom, adjusted for speed and for running unattended."""

import socket
import ssl
from functools import partial

from pynetdicom import AE, _config, evt

from lungseg_monai.inference.dicom_results.encoding import IMPLEMENTATION_NAME, IMPLEMENTATION_UID

TIMEOUT = 60  # seconds of silence
MOST_ASSOCIATIONS = 16
_MOST_PDU_BYTES = 2**20
_CONNECT_TIMEOUT = 10


def application_entity(title: str) -> AE:
    _config.LOG_HANDLER_LEVEL = "none"  # it would describe each PDU, for a log that nobody sees
    _config.STORE_SEND_CHUNKED_DATASET = True  # a path is sent without being decoded
    entity = AE(title)
    entity.implementation_class_uid = IMPLEMENTATION_UID
    entity.implementation_version_name = IMPLEMENTATION_NAME
    entity.maximum_pdu_size = _MOST_PDU_BYTES
    entity.maximum_associations = MOST_ASSOCIATIONS
    entity.connection_timeout = _CONNECT_TIMEOUT
    entity.dimse_timeout = entity.network_timeout = TIMEOUT
    return entity


def _tune(event: evt.Event) -> None:
    transport = event.assoc.dul.socket
    assert transport and transport.socket
    transport.socket.settimeout(TIMEOUT)  # pynetdicom would wait for ever for the rest of a PDU
    transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    transport.recv = partial(_receive, transport.socket)  # type: ignore[method-assign]


TUNE = (evt.EVT_CONN_OPEN, _tune)


def _receive(connection: socket.socket, count: int) -> bytearray:
    """Stand in for pynetdicom's own, which reads 4 kB at a time, and as much as a PDU claims to hold."""
    if count > 2 * _MOST_PDU_BYTES:
        raise OSError("the PDU is longer than was agreed")
    received = bytearray()
    while len(received) < count and (part := connection.recv(count - len(received))):
        received += part
        # DCMTK writes a message in pieces, and holds each back until the last is acknowledged: 40 ms later.
        if hasattr(socket, "TCP_QUICKACK"):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    return received


def describe(error: BaseException) -> str:
    """Name a cause without the error's own words, which may quote a path or a patient's details."""
    if isinstance(error, ssl.SSLError):
        return f"TLS: {getattr(error, 'verify_message', None) or error.reason}"
    return getattr(error, "strerror", None) or type(error).__name__
