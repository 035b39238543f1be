"""Picture files, as 8-bit grey arrays."""

import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from notesort.core import InputError
from notesort.core.native import Pixels
from notesort.models.specimen.sheet import BACKING

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm"}
PIXELS_MAX = 80_000_000


def read_picture(path: str | Path) -> Pixels:
    try:
        with Image.open(path, formats=["PNG", "JPEG", "BMP", "TIFF", "PPM"]) as picture:
            if picture.width * picture.height > PIXELS_MAX:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(picture, in_place=True)
            return _grey(picture)
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not a PNG, JPEG, BMP, TIFF or PGM picture.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has over {PIXELS_MAX:,} pixels. Scale it down.") from error
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Can't read the picture {path}: {cause}.") from error


def _grey(picture: Image.Image) -> Pixels:
    if picture.mode == "F":
        raise ValueError("its levels are floating-point, so save it with 8 or 16 bits")
    if picture.mode.startswith("I"):  # Pillow's own conversion clips 16-bit levels.
        return np.asarray(np.clip(np.rint(np.asarray(picture) / 257), 0, 255), np.uint8)
    if picture.has_transparency_data:
        backing = Image.new("RGBA", picture.size, (BACKING,) * 3)
        picture = Image.alpha_composite(backing, picture.convert("RGBA"))
    # np.asarray would copy the pixels three times, which adds a fifth to decoding a frame.
    levels = np.empty(picture.size[::-1], np.uint8)
    window = Image.frombuffer("L", picture.size, levels)
    window.readonly = 0
    window.paste(picture)
    return levels


def write_png(path: Path, frame: Pixels) -> None:
    # Sensor noise leaves no repeats to search for, so run-length coding is as small, and quicker.
    Image.fromarray(frame).save(path, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
