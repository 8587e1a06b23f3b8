"""Pictures are fitted to an input as Pillow would fit them."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import Array, Cli, Dims

RAW = ["--mean", "0", "--std", "1"]
ANY_RGB: Dims = ["height", "width", 3]


def noise(*shape: int) -> Array:
    return np.random.default_rng(0).integers(0, 256, shape, "uint8")


def save(cli: Cli, picture: Image.Image | Array, name: str = "x.png", exif: bytes = b"") -> str:
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(cli.folder / name, exif=exif, quality=95, subsampling=0)
    return name


def fit(cli: Cli, file: str, dtype: str, shape: Dims, *options: str) -> Array:
    return cli.run(cli.identity(dtype, shape), file, *options)[0]


@pytest.mark.parametrize(
    ("shape", "channels_first"),
    [
        ([1, 3, 5, 7], True),
        ([1, 5, 7, 3], False),
        (["n", 3, "h", "w"], True),
        ([None, None, None, 3], False),
        ([None, None, None, None], True),
        ([None, 5, 7, None], False),
        ([3, 5, 7], True),
        ([5, 7, 3], False),
    ],
)
def test_layouts(cli: Cli, shape: Dims, channels_first: bool) -> None:
    pixels = noise(5, 7, 3)
    expected = pixels.transpose(2, 0, 1) if channels_first else pixels
    expected = expected[None] if len(shape) == 4 else expected
    np.testing.assert_array_equal(
        fit(cli, save(cli, pixels), "uint8", shape), expected, strict=True
    )


def test_types(cli: Cli) -> None:
    pixels = noise(5, 7, 3)
    file = save(cli, pixels)
    np.testing.assert_array_equal(fit(cli, file, "int8", ANY_RGB), pixels.astype(int) - 128)
    np.testing.assert_array_equal(fit(cli, file, "float16", ANY_RGB, *RAW), pixels)

    options = ["--mean", "10,20,30", "--std", "2,4,8"]
    scaled = (pixels - np.array([10, 20, 30])) / [2, 4, 8]
    np.testing.assert_array_equal(fit(cli, file, "float32", ANY_RGB, *options), scaled)
    swapped = fit(cli, file, "float32", ANY_RGB, *options, "--bgr")
    np.testing.assert_array_equal(swapped, scaled[..., ::-1])


@pytest.mark.parametrize("stored", ["1", "L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize(("wanted", "channels"), [("L", 1), ("RGB", 3), ("RGBA", 4)])
def test_channels(cli: Cli, stored: str, wanted: str, channels: int) -> None:
    image = Image.fromarray(noise(5, 7, 4)).convert(stored)
    result = fit(cli, save(cli, image), "uint8", [1, 5, 7, channels])
    expected = np.asarray(image.convert(wanted), int).reshape(result.shape)
    np.testing.assert_allclose(result, expected, atol=1 if wanted == "L" else 0)


def test_grey_without_a_channel_axis(cli: Cli) -> None:
    pixels = noise(5, 7)
    np.testing.assert_array_equal(fit(cli, save(cli, pixels), "uint8", [5, 7]), pixels, strict=True)
    np.testing.assert_array_equal(
        fit(cli, "x.png", "uint8", ["n", 5, 7]), pixels[None], strict=True
    )


def test_bgr_keeps_alpha_last(cli: Cli) -> None:
    pixels = noise(5, 7, 4)
    result = fit(cli, save(cli, pixels), "uint8", [5, 7, 4], "--bgr")
    np.testing.assert_array_equal(result, pixels[..., [2, 1, 0, 3]])


def test_sixteen_bits_keep_their_precision(cli: Cli) -> None:
    pixels = np.array([[0, 1], [32768, 65535]], "uint16")
    result = fit(cli, save(cli, pixels), "float32", [2, 2], *RAW)
    np.testing.assert_allclose(result, pixels / 257, rtol=1e-6)


@pytest.mark.parametrize("name", ["x.jpg", "x.png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_turned_upright(cli: Cli, name: str, orientation: int) -> None:
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = save(cli, noise(8, 16, 3), name, exif.tobytes())
    with Image.open(cli.folder / file) as image:
        expected = np.asarray(ImageOps.exif_transpose(image), int)
    # Two JPEG decoders may round differently.
    np.testing.assert_allclose(fit(cli, file, "uint8", ANY_RGB), expected, atol=3)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_progressive_jpeg_is_as_a_plain_one(cli: Cli, mode: str) -> None:
    image = Image.fromarray(noise(21, 35, 3)).convert(mode)
    image.save(cli.folder / "plain.jpg", subsampling=0)
    image.save(cli.folder / "progressive.jpg", subsampling=0, progressive=True)
    result = fit(cli, "progressive.jpg", "uint8", ANY_RGB)
    np.testing.assert_array_equal(result, fit(cli, "plain.jpg", "uint8", ANY_RGB))
    with Image.open(cli.folder / "progressive.jpg") as saved:
        np.testing.assert_allclose(result, np.asarray(saved.convert("RGB"), int), atol=3)


@pytest.mark.parametrize("size", [(5, 7), (23, 31), (61, 20), (150, 200)])
def test_resizing(cli: Cli, size: tuple[int, int]) -> None:
    pixels = noise(61, 83)
    expected = Image.fromarray(pixels.astype("float32")).resize(
        size[::-1], Image.Resampling.BILINEAR
    )
    result = fit(cli, save(cli, pixels), "float32", size, *RAW)
    np.testing.assert_allclose(result, np.asarray(expected), atol=0.01)


def test_shrinking_does_not_alias(cli: Cli) -> None:
    stripes = np.tile(np.array([0, 255], "uint8"), (900, 750))
    result = fit(cli, save(cli, stripes), "uint8", [1, 3, 60, 100])
    np.testing.assert_allclose(result, 127.5, atol=2)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ([1, 3, 5, 7], "", "--mean and --std"),
        ([1, 3, 5, 7], "--mean 0,0,0", "--mean and --std"),
        ([1, 1, 5, 7], "--mean 1,2,3 --std 1", "1 channel, but --mean gives 3"),
        ([1, 784], "--mean 0 --std 1", "does not take a picture"),
        ([1, 16, 5, 7], "--mean 0 --std 1", "does not take a picture"),
        ([8, 3, 5, 7], "--mean 0 --std 1", "batch"),
    ],
)
def test_unfit_inputs(cli: Cli, shape: Dims, options: str, message: str) -> None:
    file = save(cli, noise(5, 7, 3))
    assert message in cli.fail("run", cli.identity("float32", shape), file, *options.split())


@pytest.mark.parametrize("name", ["x.jpg", "x.png"])
def test_truncated(cli: Cli, name: str) -> None:
    whole = (cli.folder / save(cli, noise(64, 64, 3), name)).read_bytes()
    file = cli.file(name, whole[: len(whole) // 2])
    assert "truncated" in cli.fail("run", cli.identity("uint8", ANY_RGB), file)
