"""From Pixel Data to stored values, in any transfer syntax."""

from io import BytesIO
from typing import Any

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.pixels import apply_color_lut, get_decoder

from lungseg_monai.io.errors import TRUNCATED, NotARadiograph, UnreadableImage
from lungseg_monai.io.formats import codestreams
from lungseg_monai.io.formats.codestream_headers import read_header
from lungseg_monai.io.formats.dicom.parsing import PIXEL_TAGS
from lungseg_monai.io.formats.dicom.tags import code, number

_JPEG_FAMILY = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
# An Adobe segment that tells libjpeg that the channels are RGB.
_RGB_SEGMENT = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"


def decode(dataset: Dataset, shape: tuple[int, int], min_size: int | None) -> np.ndarray:
    """Return stored grey values (2D) or RGB."""
    syntax = _transfer_syntax(dataset)
    photometric = code(dataset, "PhotometricInterpretation")
    luma_first = photometric.startswith(("YBR_FULL", "YBR_PARTIAL"))
    if syntax in _JPEG_FAMILY:
        samples, is_rgb = _decode_codestream(dataset, shape, min_size)
        luma_first &= not is_rgb
    elif syntax == uid.RLELossless:
        samples = _stored_bits(_decode_rle(dataset, shape), dataset)
    elif syntax in uid.UncompressedTransferSyntaxes:
        samples = _stored_bits(_decode_native(dataset, shape, syntax), dataset)
    else:
        name = syntax.name if syntax.type else "a private one"
        raise UnreadableImage(f"the DICOM transfer syntax is not supported ({name})")
    if photometric == "PALETTE COLOR":
        return apply_color_lut(samples, dataset)
    return samples[..., :1] if luma_first and samples.ndim == 3 else samples


def _transfer_syntax(dataset: Dataset) -> uid.UID:
    if stated := code(getattr(dataset, "file_meta", Dataset()), "TransferSyntaxUID"):
        return uid.UID(stated)
    if "PixelData" in dataset and dataset["PixelData"].is_undefined_length:
        return uid.JPEGLossless  # Any of the family will do: the stream says which codec it needs.
    return uid.ExplicitVRBigEndian if dataset.original_encoding[1] is False else uid.ExplicitVRLittleEndian


def _decode_native(dataset: Dataset, shape: tuple[int, int], syntax: uid.UID) -> np.ndarray:
    element = next(dataset[tag] for tag in PIXEL_TAGS if tag in dataset)
    data, allocated = element.value or b"", dataset.BitsAllocated
    channels = int(number(dataset, "SamplesPerPixel", 1))
    photometric = code(dataset, "PhotometricInterpretation") if channels > 1 else "MONOCHROME2"
    frame_bits = shape[0] * shape[1] * allocated * (2 if photometric == "YBR_FULL_422" else channels)
    if 8 * len(data) < frame_bits:
        raise UnreadableImage(TRUNCATED)
    if 8 * len(data) >= 2 * frame_bits:
        raise NotARadiograph("the pixel data holds several frames, not a single film")
    options: dict[str, Any] = {
        "view_only": True,
        "correct_unused_bits": False,
        "pixel_keyword": element.keyword,
        "pixel_vr": element.VR,
        "rows": shape[0],
        "columns": shape[1],
        "number_of_frames": 1,
        "samples_per_pixel": channels,
        "planar_configuration": int(number(dataset, "PlanarConfiguration", 0)),
        "photometric_interpretation": photometric,
        "bits_allocated": allocated,
        "bits_stored": allocated,
        "pixel_representation": int(_is_signed(dataset)),
    }
    return get_decoder(syntax).as_array(data, raw=True, **options)[0]


def _decode_rle(dataset: Dataset, shape: tuple[int, int]) -> np.ndarray:
    dtype = np.dtype(f"u{dataset.BitsAllocated // 8}")
    planes = np.frombuffer(imagecodecs.dicomrle_decode(_only_frame(dataset), dtype), dtype)
    channels = int(number(dataset, "SamplesPerPixel", 1))
    samples = planes.reshape(channels, -1)[:, : shape[0] * shape[1]].reshape(channels, *shape)
    return samples[0] if channels == 1 else np.moveaxis(samples, 0, 2)


def _decode_codestream(
    dataset: Dataset, shape: tuple[int, int], min_size: int | None
) -> tuple[np.ndarray, bool]:
    """Return the samples, and whether the codec turns colour into RGB."""
    data = _only_frame(dataset)
    header = read_header(BytesIO(data))
    if header.shape != shape:
        raise UnreadableImage(f"Rows and Columns say {shape}, but the compressed pixels say {header.shape}")
    if header.codec == "jpeg" and code(dataset, "PhotometricInterpretation") == "RGB":
        # libjpeg assumes YCbCr where a stream is silent. A stream's own segment still wins.
        data = data[:2] + _RGB_SEGMENT + data[2:]
    # Values that still wrap around must not be averaged.
    sign_agrees = header.signed == _is_signed(dataset)
    samples = codestreams.decode(data, header, min_size if sign_agrees else None)
    if header.codec == "jpeg-lossless" or _transfer_syntax(dataset) == uid.JPEGLSLossless:
        samples = _stored_bits(samples, dataset, most=header.bits)
    elif not sign_agrees:
        # BitsStored does not count here: JPEG 2000 overrules it, and lossy values overshoot it.
        samples = _low_bits(samples, header.bits, _is_signed(dataset))
    return samples, header.codec in ("jpeg", "jpeg-arithmetic")


def _only_frame(dataset: Dataset) -> bytes:
    items = BytesIO(dataset.PixelData)
    if (frames := len(parse_basic_offsets(items))) > 1:
        raise NotARadiograph(f"a multi-frame DICOM ({frames} frames), not a single film")
    return b"".join(generate_fragments(items))


def _is_signed(dataset: Dataset) -> bool:
    return number(dataset, "PixelRepresentation", 0) == 1


def _stored_bits(samples: np.ndarray, dataset: Dataset, most: int = 64) -> np.ndarray:
    """Drop the bits beyond BitsStored, which may hold overlays or noise (PS3.5 8.1.1)."""
    if samples.dtype.kind == "f":
        return samples
    samples = samples.astype(samples.dtype.newbyteorder("="), copy=False)
    most = min(most, 8 * samples.itemsize)
    bits = min(int(number(dataset, "BitsStored", 0)) or most, most)
    unused_below = int(number(dataset, "HighBit", 0)) + 1 - bits
    # Many files state a high HighBit over values that lie in the low bits all the same.
    if 0 < unused_below <= most - bits and not (samples & ((1 << unused_below) - 1)).any():
        samples = samples >> unused_below
    return _low_bits(samples, bits, _is_signed(dataset))


def _low_bits(samples: np.ndarray, bits: int, signed: bool) -> np.ndarray:
    samples = samples.view(f"{'i' if signed else 'u'}{samples.itemsize}")
    unused = 8 * samples.itemsize - bits
    if unused <= 0 or (not signed and int(samples.max()) < 1 << bits):
        return samples
    return (samples << unused) >> unused
