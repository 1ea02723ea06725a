"""Write one drawing in many encodings to pictures/, Pillow's reading of each to pillow/, and refused/.

Usage: pictures.py   (needs numpy and pillow)
"""

from pathlib import Path

import numpy as np
from oracle import decode_folder
from PIL import Image

HERE = Path(__file__).parent
WIDTH, HEIGHT = 37, 22  # no multiple of a block or a vector
ORIENTATION = 0x112


def drawing() -> Image.Image:
    """Return gradients with a bright corner, so that every turn and channel order shows."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    rgb = np.stack([30 + 4 * x, 20 + 7 * y, 170 - 2 * x - 2 * y], axis=-1)
    rgb[:8, :12] += 70
    return Image.fromarray(rgb.astype(np.uint8))


def main() -> None:
    rgb = drawing()
    grey, palette, bits = rgb.convert("L"), rgb.quantize(16), rgb.convert("1")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    clear = Image.merge("RGBA", [*rgb.split(), grey])
    turned = Image.Exif()
    turned[ORIENTATION] = 6

    out = HERE / "pictures"
    out.mkdir(exist_ok=True)
    rgb.save(out / "baseline.jpg", quality=90)
    rgb.save(out / "422.jpg", quality=90, subsampling=1)
    rgb.save(out / "progressive.jpg", quality=90, progressive=True)
    rgb.save(out / "restarts.jpg", quality=90, restart_marker_blocks=1)
    rgb.convert("CMYK").save(out / "cmyk.jpg", quality=90)
    grey.save(out / "grey.jpg", quality=90)
    blank = Image.new("L", (320, 240))  # as few bytes a pixel as a JPEG can have
    blank.save(out / "blank.jpg", optimize=True)
    blank.save(out / "blank-progressive.jpg", progressive=True)
    rgb.save(out / "stereo.mpo", save_all=True, append_images=[rgb.rotate(180)])
    rgb.save(out / "rgb.png")
    clear.save(out / "alpha.png")
    palette.save(out / "palette.png", transparency=3)
    deep.save(out / "16bit.png")
    rgb.save(out / "turned.png", exif=turned)
    palette.save(out / "animated.gif", save_all=True, append_images=[palette.rotate(180)])
    rgb.save(out / "rgb.bmp")
    palette.save(out / "palette.bmp")
    rgb.save(out / "rgb.ppm")
    deep.save(out / "16bit.pgm")
    bits.save(out / "bits.pbm")
    rgb.save(out / "lossy.webp", quality=90)
    clear.save(out / "lossless.webp", lossless=True, exact=True)
    rgb.save(out / "turned.webp", lossless=True, exif=turned)
    rgb.save(out / "lzw.tiff", compression="tiff_lzw")
    rgb.save(out / "turned.tiff", exif=turned)
    decode_folder(out, HERE / "pillow")

    out = HERE / "refused"
    out.mkdir(exist_ok=True)
    rgb.save(out / "AVIF", "AVIF")
    rgb.save(out / "JPEG 2000", "JPEG2000", quality_layers=[20])
    rgb.save(out / "animated WebP", "WEBP", save_all=True, append_images=[grey])


if __name__ == "__main__":
    main()
