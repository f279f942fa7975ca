"""What a JPEG, JPEG-LS or JPEG 2000 stream declares, read before a decoder allocates for it."""

import struct
from typing import BinaryIO, Literal, NamedTuple

from lungseg_monai.io.errors import TRUNCATED, NotARadiograph, UnreadableImage
from lungseg_monai.io.limits import checked_shape

_JPEG, _J2K, _JP2 = SIGNATURES = (b"\xff\xd8", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ")

Codec = Literal["jpeg", "jpeg-arithmetic", "jpeg-lossless", "jpeg-ls", "jpeg-2000"]
# Start-of-frame markers: ITU-T T.81 table B.1, and T.87.
_FRAME_MARKERS: dict[int, Codec] = {
    0xC0: "jpeg",
    0xC1: "jpeg",
    0xC2: "jpeg",
    0xC3: "jpeg-lossless",
    0xC9: "jpeg-arithmetic",
    0xCA: "jpeg-arithmetic",
    0xF7: "jpeg-ls",
}
_START_OF_SCAN = 0xDA
_MARKERS_WITHOUT_LENGTH = (0x00, 0x01, *range(0xD0, 0xDA))


class Header(NamedTuple):
    codec: Codec
    shape: tuple[int, int]
    channels: int
    bits: int
    signed: bool
    data_start: int


def read_header(file: BinaryIO) -> Header:
    """Read the header of the stream that fills `file`, and refuse one over the limit."""
    start = file.read(8)
    file.seek(0)
    if not start.startswith(SIGNATURES):
        raise UnreadableImage("the compressed pixel data is corrupt")
    header = _jpeg_header(file) if start.startswith(_JPEG) else _jpeg2000_header(file, boxed=start == _JP2)
    if header.channels > 4:
        raise NotARadiograph(f"an image of {header.channels} channels, not a single film")
    return header


def _unpack(layout: str, file: BinaryIO) -> tuple[int, ...]:
    try:
        return struct.unpack(layout, file.read(struct.calcsize(layout)))
    except struct.error:
        raise UnreadableImage(TRUNCATED) from None


def _jpeg_header(file: BinaryIO) -> Header:
    header = None
    previous = marker = 0
    while True:
        previous, (marker,) = marker, _unpack("B", file)
        if previous != 0xFF or marker == 0xFF or marker in _MARKERS_WITHOUT_LENGTH:
            continue
        end = file.tell() + max(2, *_unpack(">H", file))
        if marker in _FRAME_MARKERS:
            bits, rows, columns, channels = _unpack(">BHHB", file)
            header = Header(_FRAME_MARKERS[marker], checked_shape(rows, columns), channels, bits, False, 0)
        elif marker == _START_OF_SCAN:
            if header is None:
                raise UnreadableImage("the JPEG stream is corrupt, or of an unsupported process")
            return header._replace(data_start=end)
        file.seek(end)


def _jpeg2000_header(file: BinaryIO, boxed: bool) -> Header:
    while boxed:
        box = file.tell()
        length, kind = _unpack(">II", file)
        if length == 1:
            (length,) = _unpack(">Q", file)
        if kind == int.from_bytes(b"jp2c"):
            break
        file.seek(box + max(length, 8))
    start = file.tell()
    # The SIZ segment: ITU-T T.800, A.5.1.
    right, bottom, left, top, channels, depth = _unpack(">8x4I16xHB", file)
    shape = checked_shape(bottom - top, right - left)
    return Header("jpeg-2000", shape, channels, (depth & 0x7F) + 1, depth >= 0x80, start)
