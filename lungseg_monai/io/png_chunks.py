"""The chunks that a PNG file is made of."""

import struct

import imagecodecs

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def chunk(kind: bytes, content: bytes) -> list[bytes]:
    """Return a chunk in parts, so that a large one is copied only when the file is joined."""
    checksum = imagecodecs.deflate_crc32(content, imagecodecs.deflate_crc32(kind))
    return [struct.pack(">I", len(content)), kind, content, struct.pack(">I", checksum)]


def split_at_pixels(file: bytes) -> tuple[bytes, bytes]:
    """Return a file's start, and the compressed pixels that follow it in any number of chunks."""
    place, start, parts = len(SIGNATURE), 0, []
    while True:
        length, kind = struct.unpack_from(">I4s", file, place)
        end = place + 12 + length
        if kind == b"IDAT":
            start = start or place
            parts.append(file[place + 8 : end - 4])
            if chunk(kind, parts[-1])[-1] != file[end - 4 : end]:
                raise ValueError("a checksum is wrong")
        elif parts:
            return file[:start], b"".join(parts)
        place = end
