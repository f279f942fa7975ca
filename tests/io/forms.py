"""One film, saved in every form that the reader knows. All patient data is invented."""

import importlib.util
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import nibabel
import numpy as np
import pydicom
import tifffile
from PIL import Image
from pydicom import uid

from tests.io.dicoms import SPACING, jpeg2000, levels, lookup_table, lossless_jpeg, make_dicom, save_dicom

HAS_ITK = importlib.util.find_spec("itk") is not None


def unchanged(array):
    return array


class Form(NamedTuple):
    path: Path
    lay_out: object = unchanged  # turns an upright array into the layout of this file's masks
    spacing: tuple | None = None
    doubtful: bool = False


def marked_film(rows=70, columns=110):
    """A smooth picture from 0 to 1 that no turn or flip maps onto itself, with a white mark top left."""
    y, x = np.meshgrid(np.linspace(0, 1, rows), np.linspace(0, 1, columns), indexing="ij")
    film = y + 0.4 * x + 0.3 * np.sin(9 * x + 4 * y) * np.cos(7 * y)
    film = 0.8 * (film - film.min()) / np.ptp(film)
    film[rows // 10 : rows // 5, columns // 10 : columns // 5] = 1
    return film


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def write_forms(film, folder, itk=HAS_ITK):
    """Save an upright film (floats from 0 to 1, bone bright) in `folder`, and return {file name: Form}."""
    folder.mkdir(parents=True, exist_ok=True)
    writers = [_greyscale_dicoms, _encoded_dicoms, _placed_dicoms, _pictures, _tiffs, _niftis]
    writers += [_itk_images] * itk
    return {form.path.name: form for write in writers for form in write(film, folder)}


def _dicom_forms(datasets, folder):
    for name, dataset in datasets.items():
        path = save_dicom(dataset, folder / f"{name}.dcm")
        yield Form(path, spacing=SPACING, doubtful=name.startswith("contradictory"))


def _greyscale_dicoms(film, folder):
    deep = levels(film, 4095)
    signed = deep.astype(np.int16) - 2048
    mono1 = {"PhotometricInterpretation": "MONOCHROME1"}
    # Outliers that only the window hides.
    narrow = np.select([film == 0, film == 1], [0, 60_000], 20_000 + deep.astype(int)).astype(np.uint16)
    window = {"WindowCenter": 22_048, "WindowWidth": 4096}
    squares, roots = levels(np.linspace(0, 1, 4096) ** 2, 65535), levels(np.sqrt(film), 4095)
    logits = np.rint(30_000 + 4000 * np.arctanh(1.99 * (film - 0.5))).astype(np.uint16)
    padded = np.where(film == 0, 65535, deep).astype(np.uint16)
    datasets = {
        "mono2": make_dicom(levels(film, 48_000)),
        "mono2_window": make_dicom(levels(film, 48_000), WindowCenter=24_000, WindowWidth=48_000),
        "mono1": make_dicom(levels(1 - film, 48_000), **mono1),
        "mono1_window": make_dicom(
            levels(1 - film, 48_000), WindowCenter=24_000, WindowWidth=48_000, **mono1
        ),
        "mono1_inverse": make_dicom(4095 - deep, 12, PresentationLUTShape="INVERSE", **mono1),
        "contradictory_mono1": make_dicom(4095 - deep, 12, PresentationLUTShape="IDENTITY", **mono1),
        "contradictory_mono2": make_dicom(4095 - deep, 12, PresentationLUTShape="INVERSE"),
        "8_bits": make_dicom(levels(film, 255)),
        "32_bits": make_dicom(deep.astype(np.uint32) << 18),
        "float": make_dicom(film.astype(np.float32), BitsStored=None, HighBit=None),
        "overlay_bits": make_dicom(deep | (deep << 15), 12),
        "high_bit_15": make_dicom(deep << 4, 12, HighBit=15),
        "high_bit_wrong": make_dicom(deep, 12, HighBit=15),
        "signed": make_dicom(signed, 12, WindowCenter=0, WindowWidth=4096),
        "signed_unextended": make_dicom(signed & 4095, 12),
        "falling_rescale": make_dicom(4095 - deep, 12, RescaleSlope=-2, RescaleIntercept=100),
        "rescale_window": make_dicom(
            65535 - narrow, RescaleSlope=-2, RescaleIntercept=131_070, WindowCenter=44_096, WindowWidth=8192
        ),
        "window": make_dicom(narrow, **window),
        "window_exact": make_dicom(narrow, VOILUTFunction="LINEAR_EXACT", **window),
        "window_first_of_two": make_dicom(narrow, WindowCenter=[22_048, 22_000], WindowWidth=[4096, 2000]),
        "window_sigmoid": make_dicom(logits, WindowCenter=30_000, WindowWidth=8000, VOILUTFunction="SIGMOID"),
        "window_empty": make_dicom(deep, 12, WindowCenter="", WindowWidth=""),
        "window_zero": make_dicom(deep, 12, WindowCenter=0, WindowWidth=0),
        "window_above_data": make_dicom(levels(film, 255), WindowCenter=2048, WindowWidth=1000),
        "window_of_8_bits": make_dicom(deep, 12, WindowCenter=128, WindowWidth=256),
        "modality_table": make_dicom(roots, 12, ModalityLUTSequence=lookup_table(squares)),
        "voi_table": make_dicom(roots, 12, VOILUTSequence=lookup_table(squares, as_numbers=True)),
        "voi_table_8_bits": make_dicom(roots, 12, VOILUTSequence=lookup_table((squares >> 8).astype("u1"))),
        "voi_table_over_window": make_dicom(
            roots, 12, VOILUTSequence=lookup_table(squares), WindowCenter=2048, WindowWidth=4096
        ),
        "voi_table_signed": make_dicom(
            roots.astype(np.int16) - 2048, 12, VOILUTSequence=lookup_table(squares, first=-2048)
        ),
        "voi_table_big_endian": make_dicom(
            roots, 12, uid.ExplicitVRBigEndian, VOILUTSequence=lookup_table(squares.byteswap())
        ),
        "voi_table_mono1": make_dicom(
            levels(np.sqrt(1 - film), 4095), 12, VOILUTSequence=lookup_table(squares), **mono1
        ),
        "padding": make_dicom(padded, PixelPaddingValue=65535),
    }
    return _dicom_forms(datasets, folder)


def _encoded_dicoms(film, folder):
    byte, deep, wide = levels(film, 255), levels(film, 4095), levels(film, 16383)
    signed = deep.astype(np.int16) - 2048
    wrapped = (signed & 4095).astype(np.uint16)
    rgb = np.dstack([byte] * 3)
    ybr = np.dstack([byte, *[np.full_like(byte, 128)] * 2])
    palette = make_dicom(255 - byte, PhotometricInterpretation="PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        palette.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        palette.add_new(
            f"{colour}PaletteColorLookupTableData", "OW", levels(np.linspace(1, 0, 256), 65535).tobytes()
        )
    rle, rle_rgb = make_dicom(signed, 12), make_dicom(rgb)
    for dataset in (rle, rle_rgb):
        dataset.compress(uid.RLELossless, encoding_plugin="pydicom")
    j2k = uid.JPEG2000Lossless
    datasets = {
        "implicit": make_dicom(deep, 12, uid.ImplicitVRLittleEndian),
        "big_endian": make_dicom(deep, 12, uid.ExplicitVRBigEndian),
        "deflated": make_dicom(deep, 12, uid.DeflatedExplicitVRLittleEndian),
        "rle": rle,
        "rle_rgb": rle_rgb,
        "jpeg": make_dicom(byte, 8, uid.JPEGBaseline8Bit, imagecodecs.jpeg8_encode(byte, 95)),
        "jpeg_12_bits": make_dicom(
            deep, 12, uid.JPEGExtended12Bit, imagecodecs.jpeg8_encode(deep, 95, bitspersample=12)
        ),
        "jpeg_colour": make_dicom(
            rgb,
            8,
            uid.JPEGBaseline8Bit,
            imagecodecs.jpeg8_encode(rgb, 95),
            PhotometricInterpretation="YBR_FULL_422",
        ),
        "jpeg_lossless": make_dicom(deep, 12, uid.JPEGLosslessSV1, lossless_jpeg(deep, 12)),
        "jpeg_lossless_overlay": make_dicom(
            deep, 12, uid.JPEGLossless, lossless_jpeg(deep | (deep << 15), 16)
        ),
        "jpeg_lossless_signed": make_dicom(signed, 12, uid.JPEGLosslessSV1, lossless_jpeg(wrapped, 12)),
        "jpeg_ls": make_dicom(deep, 12, uid.JPEGLSLossless, imagecodecs.jpegls_encode(deep)),
        "jpeg_ls_near": make_dicom(deep, 12, uid.JPEGLSNearLossless, imagecodecs.jpegls_encode(deep, 2)),
        "j2k": make_dicom(deep, 12, j2k, jpeg2000(deep, 12)),
        "j2k_14_in_16_bits": make_dicom(
            wide, 16, j2k, jpeg2000(wide, 14), WindowCenter=8192, WindowWidth=16384
        ),
        "j2k_14_in_12_bits": make_dicom(wide, 12, j2k, jpeg2000(wide, 14)),
        "j2k_signed": make_dicom(signed, 12, j2k, jpeg2000(signed, 12), WindowCenter=0, WindowWidth=4096),
        "j2k_sign_only_in_tags": make_dicom(signed, 12, j2k, jpeg2000(wrapped, 12)),
        "j2k_boxed": make_dicom(deep, 12, j2k, jpeg2000(deep, 12, codecformat="jp2")),
        "j2k_lossy": make_dicom(deep, 12, uid.JPEG2000, jpeg2000(deep, 12, level=60, reversible=False)),
        "j2k_colour": make_dicom(rgb, 8, j2k, jpeg2000(rgb, 8), PhotometricInterpretation="YBR_RCT"),
        "htj2k": make_dicom(wide, 16, uid.HTJ2KLossless, imagecodecs.htj2k_encode(wide, reversible=True)),
        "rgb": make_dicom(rgb),
        "rgb_planes": make_dicom(np.stack([byte] * 3).reshape(rgb.shape), PlanarConfiguration=1),
        "ybr": make_dicom(ybr, PhotometricInterpretation="YBR_FULL"),
        "palette": palette,
    }
    yield from _dicom_forms(datasets, folder)
    for name in ("IM0001", "upper.DCM", "1.2.840.5", "dicom_named.png", "грудь, 胸部 1.dcm"):
        yield Form(save_dicom(make_dicom(deep, 12), folder / name), spacing=SPACING)
    for name, implicit in (("no_meta", True), ("no_meta_explicit.dcm", False)):
        bare = make_dicom(deep, 12)
        del bare.file_meta
        pydicom.dcmwrite(folder / name, bare, implicit_vr=implicit, little_endian=True)
        yield Form(folder / name, spacing=SPACING)
    (folder / "no_preamble").write_bytes((folder / "j2k.dcm").read_bytes()[132:])
    yield Form(folder / "no_preamble", spacing=SPACING)


def _placed_dicoms(film, folder):
    deep = levels(film, 4095)
    orientations = {
        "L_F": unchanged,
        "R_F": np.fliplr,
        "L_H": np.flipud,
        "R_H": lambda array: np.rot90(array, 2),
        "F_L": np.transpose,
        "F_R": np.rot90,
        "H_L": lambda array: np.rot90(array, -1),
        "H_R": lambda array: np.rot90(array, 2).T,
        "RP_FA": np.fliplr,
    }
    for name, lay_out in orientations.items():
        dataset = make_dicom(lay_out(deep), 12, PatientOrientation=name.split("_"))
        yield Form(save_dicom(dataset, folder / f"towards_{name}.dcm"), lay_out, SPACING)
    others = {
        "cosines": (np.fliplr, SPACING, {"ImageOrientationPatient": [-1, 0, 0, 0, 0, -1]}),
        "detector_flip": (unchanged, SPACING, {"FieldOfViewHorizontalFlip": "YES"}),
        "spacing_both": (unchanged, (0.4, 0.2), {"PixelSpacing": [0.4, 0.2]}),
        "spacing_zero_and_imager": (unchanged, SPACING, {"PixelSpacing": [0, 0]}),
        "spacing_zero": (unchanged, None, {"PixelSpacing": [0, 0], "ImagerPixelSpacing": None}),
        "spacing_none": (unchanged, None, {"ImagerPixelSpacing": None}),
    }
    for name, (lay_out, spacing, tags) in others.items():
        yield Form(
            save_dicom(make_dicom(lay_out(deep), 12, **tags), folder / f"{name}.dcm"), lay_out, spacing
        )


def orientation_exif(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return exif


def _pictures(film, folder):
    byte, deep = levels(film, 255), levels(film, 4095)
    grey = Image.fromarray(byte)
    tones = np.random.default_rng(1).permutation(256).astype(np.uint8)
    shuffled = Image.fromarray(np.argsort(tones).astype(np.uint8)[byte])
    shuffled.putpalette(tones.repeat(3).tobytes())
    turned = Image.fromarray(np.rot90(byte))
    images = {
        "grey.png": (grey, {"dpi": (300, 300)}),
        "16_bits.png": (Image.fromarray(levels(film, 65535)), {}),
        "12_in_16_bits.png": (Image.fromarray(deep), {}),
        "palette.png": (shuffled, {}),
        "alpha.png": (grey.convert("LA"), {}),
        "rgb.png": (grey.convert("RGB"), {}),
        "rgba.png": (grey.convert("RGBA"), {}),
        "exif.png": (turned, {"exif": orientation_exif(6)}),
        "png_named.jpg": (grey, {"format": "PNG"}),
        "grey.jpeg": (grey, {"quality": 95, "dpi": (300, 300)}),
        "rgb.JPG": (grey.convert("RGB"), {"quality": 95, "progressive": True}),
        "cmyk.jpg": (grey.convert("CMYK"), {"quality": 95}),
        "exif.jpg": (turned, {"quality": 95, "exif": orientation_exif(6)}),
        "with_preview.jpg": (
            grey,
            {"format": "MPO", "quality": 95, "save_all": True, "append_images": [turned]},
        ),
        "jpeg_without_suffix": (grey, {"format": "JPEG", "quality": 95}),
        "palette.gif": (shuffled, {}),
        "grey.bmp": (grey, {}),
        "grey.webp": (grey, {"lossless": True, "method": 0}),
        "grey.pgm": (Image.fromarray(deep), {}),
        "palette.tif": (shuffled, {}),
        "cmyk.tif": (grey.convert("CMYK"), {}),
        "jpeg.tif": (grey.convert("RGB"), {"compression": "jpeg", "quality": 95}),
    }
    for name, (image, options) in images.items():
        image.save(folder / name, **options)
        yield Form(folder / name)
    streams = {
        "rgb_12_in_16_bits.png": imagecodecs.png_encode(np.dstack([deep] * 3), 1),
        "alpha_16_bits.png": imagecodecs.png_encode(np.dstack([deep, np.full_like(deep, 65535)]), 1),
        "12_bits.jpg": imagecodecs.jpeg8_encode(deep, 95, bitspersample=12),
        "12_bits.jp2": jpeg2000(deep, 12, codecformat="jp2"),
    }
    for name, stream in streams.items():
        (folder / name).write_bytes(stream)
        yield Form(folder / name)


def _tiffs(film, folder):
    byte, deep = levels(film, 255), levels(film, 4095)
    tiffs = {
        "lzw": (deep, {"compression": "lzw", "resolution": (300, 300)}),
        "big_endian_tiles": (deep, {"byteorder": ">", "tile": (32, 32), "bigtiff": True}),
        "float": (1e-6 * film - 3, {}),
        "signed": (deep.astype(np.int32) * 100 - 200_000, {}),
        "white_is_zero_8": (~byte, {"photometric": "miniswhite"}),
        "white_is_zero_16": (~deep, {"photometric": "miniswhite"}),
        "rgb_16_bits": (np.dstack([deep] * 3), {"photometric": "rgb"}),
        "rgb_planes": (np.stack([byte] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
        "ycbcr_jpeg": (np.dstack([byte] * 3), {"compression": "jpeg"}),
        "turned": (np.rot90(deep), {"extratags": [(274, "H", 1, 6, True)]}),
        "with_preview": (deep, {}),
    }
    for name, (samples, options) in tiffs.items():
        tifffile.imwrite(folder / f"{name}.tif", samples, **options)
        yield Form(folder / f"{name}.tif")
    tifffile.imwrite(folder / "with_preview.tif", byte[::4, ::4], append=True)


def _niftis(film, folder):
    deep = levels(film, 4095)
    down, across = SPACING
    itk_affine = np.diag([-across, -down, 1, 1])
    coronal = nibabel.affines.from_matvec(np.diag([across, 2, down]), [5, 6, 7])
    dcm2niix = nibabel.Nifti1Image(deep[::-1].T[..., None].astype(np.int16), None)
    dcm2niix.header["regular"] = b"r"
    scaled = nibabel.Nifti1Image(film.T, itk_affine, dtype=np.int16)
    metres = nibabel.Nifti1Image(deep.T, np.diag([-across / 1000, -down / 1000, 1, 1]))
    metres.header.set_xyzt_units("meter")
    rgb = np.rec.fromarrays([levels(film, 255).T] * 3, names="R,G,B")
    images = {
        "itk.nii.gz": (nibabel.Nifti1Image(deep.T, itk_affine), unchanged, SPACING),
        "version_2.nii": (nibabel.Nifti2Image(deep.T[..., None, None], itk_affine), unchanged, SPACING),
        "scaled.nii": (scaled, unchanged, SPACING),
        "metres.nii": (metres, unchanged, SPACING),
        "rgb.nii": (nibabel.Nifti1Image(np.asarray(rgb), itk_affine), unchanged, SPACING),
        "dcm2niix.nii": (dcm2niix, np.flipud, None),
        "numpy.nii.gz": (nibabel.Nifti1Image(deep, np.eye(4)), np.transpose, None),
        "coronal.nii": (nibabel.Nifti1Image(deep[::-1, ::-1].T[:, None], coronal), np.flip, SPACING),
    }
    for name, (image, lay_out, spacing) in images.items():
        nibabel.save(image, folder / name)
        yield Form(folder / name, lay_out, spacing, doubtful=name != "coronal.nii")
    (folder / "nifti_without_suffix").write_bytes((folder / "itk.nii.gz").read_bytes())
    yield Form(folder / "nifti_without_suffix", unchanged, SPACING, doubtful=True)


def metaimage_header(shape, data_file="LOCAL", element="MET_USHORT", spacing=SPACING):
    fields = {
        "ObjectType": "Image",
        "NDims": len(shape),
        "DimSize": " ".join(map(str, shape[::-1])),
        "ElementSpacing": " ".join(map(str, [*spacing[::-1], 1][: len(shape)])),
        "ElementType": element,
        "ElementDataFile": data_file,
    }
    return "".join(f"{key} = {value}\n" for key, value in fields.items()).encode()


def nrrd_header(shape, *more):
    sizes = " ".join(map(str, shape[::-1]))
    fields = [
        "type: uint16",
        f"dimension: {len(shape)}",
        f"sizes: {sizes}",
        "endian: little",
        "encoding: raw",
    ]
    return "\n".join(["NRRD0005", *fields, *more, "", ""]).encode()


def _itk_images(film, folder):
    data = levels(film, 4095).tobytes()
    (folder / "detached.raw").write_bytes(data)
    nrrd = nrrd_header(film.shape, f"spacings: {SPACING[1]} {SPACING[0]}") + data
    files = {
        "film.mha": (metaimage_header(film.shape) + data, SPACING),
        "один срез.mha": (metaimage_header((1, *film.shape), spacing=(1, 1)) + data, None),
        "mha_without_suffix": (metaimage_header(film.shape) + data, SPACING),
        "detached.mhd": (metaimage_header(film.shape, "detached.raw"), SPACING),
        "film.nrrd": (nrrd, SPACING),
        "nrrd_without_suffix": (nrrd, SPACING),
        "detached.nhdr": (nrrd_header(film.shape, "data file: detached.raw"), None),
    }
    for name, (content, spacing) in files.items():
        (folder / name).write_bytes(content)
        yield Form(folder / name, spacing=spacing)
