"""TLS 1.2 or later, towards callers and towards the destination."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lungseg_monai.errors import UsageError
from lungseg_monai.serving.settings import Settings


def context_for(way: str, settings: Settings) -> ssl.SSLContext | None:
    """`way` is "in" or "out". With a CA, callers need a certificate from it, and so does the destination."""
    if not settings.uses_tls(way):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if way == "in" else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    if settings.tls_ca:
        with _loading(settings.tls_ca):
            context.load_verify_locations(settings.tls_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    elif way == "out":
        context.load_default_certs()
    if settings.tls_certificate:
        with _loading(settings.tls_certificate, settings.tls_key):
            context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")  # never prompt
    return context


@contextmanager
def _loading(*files: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        names = " and ".join(str(file) for file in files if file)
        pem = "expected PEM, and a key that fits the certificate and has no password"
        cause = pem if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"TLS cannot use {names}: {cause}.") from None
