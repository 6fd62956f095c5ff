"""Compress a picture. Each square tile of it is a row, and its pixels' values are the columns."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from eigenlens.core.rank.rules import NComponents
from eigenlens.errors import InputError
from eigenlens.io.atomic import PathLike
from eigenlens.messages import tr
from eigenlens.persist.model import Model
from eigenlens.tasks.compress.pack import Packed, pack

IMAGE_KIND = "compressed image"
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
MAX_PIXELS = 50_000_000
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_TILE = 8  # gives the smallest files for a quality
_TILE_FOR_COUNTS = 16  # gives a count room: a grey tile of 8 has only 64 components
_MIN_TILES = 64


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels as (height, width, 1 or 3), their opacity if they have one, and a colour profile."""

    pixels: np.ndarray
    alpha: np.ndarray | None
    profile: np.ndarray

    @property
    def peak(self) -> int:
        return int(np.iinfo(self.pixels.dtype).max)

    def image(self) -> Image.Image:
        planes = self.pixels if self.alpha is None else np.dstack([self.pixels, self.alpha])
        return Image.fromarray(planes[..., 0] if planes.shape[2] == 1 else planes)


@dataclass(frozen=True, eq=False)
class PackedImage:
    """Tiles of `tile` pixels a side. Opacity and the colour profile are stored as they are."""

    packed: Packed
    height: int
    width: int
    tile: int
    bits: int
    alpha: np.ndarray | None
    profile: np.ndarray

    def picture(self) -> Picture:
        side = self.tile
        values = np.minimum(self.packed.unpack(), 2**self.bits - 1)
        values = values.astype(np.uint8 if self.bits == 8 else np.uint16)
        down, across = -(-self.height // side), -(-self.width // side)
        tiles = values.reshape(down, across, side, side, -1)
        pixels = tiles.swapaxes(1, 2).reshape(down * side, across * side, -1)
        return Picture(pixels[: self.height, : self.width], self.alpha, self.profile)


def is_image(path: PathLike) -> bool:
    return Path(path).suffix.lower() in IMAGE_SUFFIXES


def read_picture(path: PathLike) -> Picture:
    """Read a grey or colour picture, turned upright."""
    too_large = tr(
        "{path} has more than the limit of {max_pixels:,} pixels; compress it in parts",
        path=path,
        max_pixels=MAX_PIXELS,
    )
    with Path(path).open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        try:
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            # A camera's JPEG may carry its own preview as a second frame.
            if (frames := getattr(image, "n_frames", 1)) > 1 and image.format != "MPO":
                raise InputError(
                    tr(
                        "{path} has {n_frames} frames; save each as a picture of its own",
                        path=path,
                        n_frames=frames,
                    )
                )
            return _picture(ImageOps.exif_transpose(image), path)
        except Image.DecompressionBombError:
            raise InputError(too_large) from None
        except InputError:
            raise
        except (UnidentifiedImageError, OSError, SyntaxError, ValueError) as error:
            raise InputError(
                tr("{path} is not a picture, or is cut short or damaged", path=path)
            ) from error


def write_picture(picture: Picture, path: Path) -> None:
    """Write in the format that the suffix names, with the least loss that it allows."""
    suffix = path.suffix.lower()
    plain = picture.alpha is None and picture.peak == 255
    allowed = IMAGE_SUFFIXES if plain else (".png", ".tif", ".tiff")
    if suffix not in allowed:
        raise InputError(
            tr(
                "this picture is written as {allowed}, and not as {suffix!r}",
                allowed=", ".join(allowed),
                suffix=suffix,
            )
        )
    lossy = {"quality": 95, "lossless": True} if suffix in (".jpg", ".jpeg", ".webp") else {}
    picture.image().save(path, None, icc_profile=picture.profile.tobytes() or None, **lossy)


def compress_picture(
    picture: Picture, n_components: NComponents, quality: float | None
) -> Model[PackedImage]:
    """What the compact file of a picture holds."""
    height, width, channels = picture.pixels.shape
    side = _TILE_FOR_COUNTS if isinstance(n_components, int) else _TILE
    while side > 2 and height * width < _MIN_TILES * side**2:
        side //= 2
    padded = np.pad(picture.pixels, ((0, -height % side), (0, -width % side), (0, 0)), "edge")
    tiles = padded.reshape(len(padded) // side, side, -1, side, channels).swapaxes(1, 2)
    rows = tiles.reshape(-1, side * side * channels)
    n_components = min(n_components, *rows.shape) if isinstance(n_components, int) else n_components
    packed = pack(rows, n_components, quality, scale=False)
    bits = 8 * picture.pixels.itemsize
    stored = PackedImage(packed, height, width, side, bits, picture.alpha, picture.profile)
    return Model(IMAGE_KIND, {}, stored, rows.shape[1])


def psnr(original: Picture, restored: Picture) -> float:
    """The peak signal-to-noise ratio in decibels; infinite for equal pictures."""
    errors = np.subtract(original.pixels, restored.pixels, dtype=np.float32)
    mean_square = float(np.square(errors, out=errors).mean(dtype=np.float64))
    return 10 * math.log10(original.peak**2 / mean_square) if mean_square else math.inf


def _picture(image: Image.Image, path: PathLike) -> Picture:
    profile = b"" if image.mode == "CMYK" else image.info.get("icc_profile") or b""
    stored_profile = np.frombuffer(profile, np.uint8)
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
        if image.mode == "F" or pixels.min() < 0 or pixels.max() >= 2**16:
            raise InputError(
                tr(
                    "{path} holds 32-bit values, and pictures may have 8 or 16 bits; save it as "
                    ".npy to compress it as a table",
                    path=path,
                )
            )
        return Picture(pixels.astype(np.uint16)[..., None], None, stored_profile)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return Picture(np.atleast_3d(np.asarray(image.convert(mode))), None, stored_profile)
    planes = np.asarray(image.convert(mode + "A"))
    return Picture(planes[..., :-1], planes[..., -1].copy(), stored_profile)
