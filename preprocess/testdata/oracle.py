"""Decode a folder of pictures with Pillow, into upright 8-bit PNG files of the same names.

Usage: oracle.py FROM TO   (needs numpy and pillow)
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


def upright(path: Path) -> Image.Image:
    picture = ImageOps.exif_transpose(Image.open(path))
    if picture.mode.startswith("I"):  # convert would clip 16 bits, and not scale them
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return Image.fromarray(np.asarray(picture.convert("RGBA"))[..., :3])


def decode_folder(source: Path, target: Path) -> None:
    for path in sorted(p for p in source.rglob("*") if p.is_file()):
        try:
            picture = upright(path)
        except OSError as refusal:
            print(f"{path}: {refusal}")
            continue
        out = target / f"{path.relative_to(source)}.png"
        out.parent.mkdir(parents=True, exist_ok=True)
        picture.save(out, compress_level=1)


if __name__ == "__main__":
    decode_folder(Path(sys.argv[1]), Path(sys.argv[2]))
