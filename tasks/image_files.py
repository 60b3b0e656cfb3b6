"""The image files in a folder or a zip, opened one at a time."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import ExifTags, Image, ImageOps

from tasks.task import DataError

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class ImageFiles:
    """`names` are sorted paths inside the source. Hidden files, `__MACOSX` and non-images are left out."""

    def __init__(self, path: Path, archive: zipfile.ZipFile | None) -> None:
        self.path = path
        self._archive = archive
        # `**/*` alone would not look inside a subfolder that is a symbolic link.
        found = [] if archive else [*path.glob("*"), *path.glob("*/**/*")]
        names = archive.namelist() if archive else (file.relative_to(path).as_posix() for file in found)
        self.names = sorted(filter(_is_image, names))

    def stamp(self, name: str) -> tuple[int, int]:
        """Changes when the file does, and is found without reading the file."""
        if self._archive:
            member = self._archive.getinfo(name)
            return member.file_size, member.CRC
        status = (self.path / name).stat()
        return status.st_size, status.st_mtime_ns

    def size(self, name: str) -> tuple[int, int]:
        """The upright image's (width, height), from the file's header."""
        with self._open(name) as image:
            on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            # Pillow turns a TIFF's size round by itself.
            return image.size[::-1] if on_its_side and image.format != "TIFF" else image.size

    def read(self, name: str, size: tuple[int, int]) -> np.ndarray:
        """The upright image, cropped at its centre and resized to (width, height): (H, W, 1 or 3) in [0, 1]."""
        with self._open(name) as image:
            upright = ImageOps.exif_transpose(image)
            # Pillow's own conversion of 16-bit and float images clips at 255 instead of scaling.
            top = {"I": 65535, "F": 1}.get(upright.mode[0], 255)
            opaque = _opaque(upright) if top == 255 else Image.fromarray(np.asarray(upright, np.float32))
            pixels = np.asarray(ImageOps.fit(opaque, size, Image.Resampling.BILINEAR), np.float32) / top
            if not 0 <= pixels.min() <= pixels.max() <= 1 + 1e-6:
                raise ValueError(f"its pixels are NaN or outside 0 to {top}")
        return np.atleast_3d(pixels.clip(0, 1))

    @contextmanager
    def _open(self, name: str) -> Iterator[Image.Image]:
        try:
            with self._archive.open(name) if self._archive else (self.path / name).open("rb") as file:
                yield Image.open(file)
        except Image.UnidentifiedImageError as error:
            raise DataError(f"{name} in {self.path} is not an image. Replace or remove it.") from error
        except _READ_ERRORS as error:
            raise DataError(f"cannot read {name} in {self.path} ({error}). Replace or remove it.") from error


@contextmanager
def open_image_files(path: Path) -> Iterator[ImageFiles]:
    if path.is_dir():
        yield ImageFiles(path, None)
    elif zipfile.is_zipfile(path):
        try:
            # macOS writes UTF-8 names without the flag that says so.
            archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
        except (UnicodeDecodeError, zipfile.BadZipFile) as error:
            raise DataError(
                f"cannot read the file names in {path} ({error}). Unpack it and give the folder."
            ) from error
        with archive:
            yield ImageFiles(path, archive)
    else:
        raise DataError(
            f"{path} is neither a folder nor a whole zip file." if path.exists() else f"{path} does not exist."
        )


_READ_ERRORS = (
    *(OSError, ValueError, SyntaxError, Image.DecompressionBombError),  # Pillow's
    *(zipfile.BadZipFile, zlib.error, RuntimeError),  # a damaged or encrypted zip
)


def _is_image(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
    return path.suffix.lower() in SUFFIXES and not hidden and not name.endswith("/")


def _opaque(image: Image.Image) -> Image.Image:
    """8-bit grey or RGB. What is transparent becomes white, as in a viewer, unless all that is drawn is white."""
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        image = image.convert("RGBA")
        pixels = np.asarray(image)
        background = "black" if (pixels[pixels[..., 3] > 0, :3] == 255).all() else "white"
        image = Image.alpha_composite(Image.new("RGBA", image.size, background), image)
    return image.convert(mode)
