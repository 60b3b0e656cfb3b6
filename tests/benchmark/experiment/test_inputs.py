import math
import shutil
import unicodedata

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmark.errors import UsageError
from benchmark.experiment.image_set import read_image_set
from benchmark.experiment.scores import read_scores
from tests.support import write_images

GREY = np.random.default_rng(0).integers(256, size=(10, 14), dtype=np.uint8)
NAMES = ["a/001.png", "a/Café.JPG", "b/001.png", "x, y.png"]


@pytest.mark.parametrize("zipped", [False, True])
def test_one_picture_saved_in_many_ways(tmp_path, zipped):
    folder, plain = tmp_path / "images", Image.fromarray(GREY)
    (folder / "__MACOSX").mkdir(parents=True)
    exif = Image.Exif()
    exif[0x0112] = 6
    plain.save(folder / "é plain.PNG")
    plain.convert("P").save(folder / "palette.gif")
    plain.convert("RGBA").save(folder / "rgba.png")
    Image.fromarray(GREY.astype(np.uint16) * 257).save(folder / "deep.png")
    Image.fromarray(GREY.astype(np.uint16) * 257).save(folder / "deep.tif")
    Image.merge("LA", [Image.new("L", plain.size, 255), plain]).save(folder / "white with alpha.png")
    Image.merge("LA", [Image.new("L", plain.size, 0), Image.fromarray(255 - GREY)]).save(folder / "ink.png")
    for name in ("turned.JPG", "turned.png", "turned.tiff"):
        plain.transpose(Image.Transpose.ROTATE_90).save(
            folder / name, exif=exif, **{"quality": 100} if "JPG" in name else {}
        )
    for stray in (".DS_Store", "__MACOSX/._rgba.png", "Thumbs.db"):
        (folder / stray).write_text("stray")
    found = read_image_set(tmp_path / shutil.make_archive(folder, "zip", folder) if zipped else folder, None)
    assert (found.images.shape, found.resized, found.names[-1]) == ((10, 1, 10, 14), 0, "é plain.PNG")
    assert (found.images * 255 - torch.from_numpy(GREY)).abs().max() <= 2


def test_sixteen_bits_keep_their_levels(tmp_path):
    Image.fromarray(GREY.astype(np.uint16)).save(tmp_path / "dim.tif")
    np.testing.assert_allclose(read_image_set(tmp_path, None).images[0, 0] * 65535, GREY, atol=0.01)


def test_mixed_sizes_and_colours(tmp_path):
    write_images(tmp_path / "grey", 2, size=(12, 10), channels=1)
    Image.new("RGB", (300, 200), "red").save(tmp_path / "big.png")
    found = read_image_set(tmp_path, None)
    assert (found.images.shape, found.resized) == ((3, 3, 10, 12), 1)
    assert found.images[0].mean((1, 2)).tolist() == [1, 0, 0]
    assert read_image_set(tmp_path, (16, 8)).images.shape == (3, 3, 8, 16)


def test_broken_and_oversized_images_are_named(tmp_path):
    write_images(tmp_path, 2, size=(129, 10))
    with pytest.raises(UsageError, match=r"129 x 10.*--size"):
        read_image_set(tmp_path, None)
    (tmp_path / "oops.jpg").write_text("<html>")
    with pytest.raises(UsageError, match=r"oops\.jpg"):
        read_image_set(tmp_path, (8, 8))


def test_numpy_files(tmp_path):
    np.save(tmp_path / "a.npy", GREY[None])
    np.savez(tmp_path / "b.npz", images=GREY[None, None] / 255, labels=[1])
    np.savez(tmp_path / "two.npz", x=GREY[None], y=[1])
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    first, second = (read_image_set(tmp_path / name, None) for name in ("a.npy", "b.npz"))
    assert first.names == ["0"]
    torch.testing.assert_close(first.images, second.images)
    for name, message in (("two.npz", "call the right one 'images'"), ("pickled.npy", "cannot read")):
        with pytest.raises(UsageError, match=message):
            read_image_set(tmp_path / name, None)


def scores(folder, text, names=NAMES):
    (folder / "s.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_scores(folder / "s.csv", names)


@pytest.mark.parametrize(
    "text",
    [
        'file,value\na/001.png,1.5\na/Café.JPG,-2\n"x, y.png",3e-3\n',
        'a/001.png,1.5\na/Café.JPG,-2\n"x, y.png",0.003',
        "\ufeffDatei;Wert;\r\n\r\na\\001.PNG;1,5;\r\n;;\r\n CAFÉ.jpg ;-2;\r\nx, y.png;3,0E-03;\r\nb/001.png;;\r\n",
        unicodedata.normalize("NFD", "Value\tName\n1.5\timages/a/001.png\n-2\tCafé\n.003\tx, y.png\n"),
        'Run 7\n\nnote,file,Score\nok,a/001.png,"1,5"\n,Café.JPG,-2\nagain,Café.JPG,-2\n,"x, y.png","0,003"\n',
    ],
)
def test_a_spreadsheets_file_reads_as_a_clean_one(tmp_path, text):
    np.testing.assert_array_equal(scores(tmp_path, text), [1.5, -2, math.nan, 0.003])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,value\n001.png,1", "line 2: '001.png' could be a/001.png or b/001.png"),
        ("a/001.png,1\n\ncafe.jpg,2", "line 3: there is no image 'cafe.jpg'"),
        ("typo.png,1\na/001.png,2", "line 1: there is no image 'typo.png'"),
        ("a/001.png,1\nA/001.png,2", "lines 1 and 2"),
        ("a/001.png,1 kg", "'1 kg' is not a plain number"),
        ("a/001.png,#DIV/0!", "leave the cell blank"),
        ("file,value\na/001.png,1,5", "line 2 has more than a name and a value"),
        ("a/001.png;1,5\nb/001.png;1.5", "decimal comma"),
        ("a/001.png;1.234\nb/001.png;987", "decimal or thousands"),
        ('a/001.png,"1,234"', "decimal or thousands"),
        ("Café.JPG,1".encode("cp1252"), "UTF-8"),
        ("file,value\n", "no row"),
        ("", "no row"),
    ],
)
def test_an_ambiguous_file_gets_a_message(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        scores(tmp_path, text)


@pytest.mark.parametrize(
    "text", [",file,score\n0,2.png,1\n1,0.png,2", "score,file\n1,2.png\n2,0.png", "score,id\n1,2\n2,0"]
)
def test_numbers_are_not_taken_for_the_names_of_numbered_images(tmp_path, text):
    np.testing.assert_array_equal(scores(tmp_path, text, ["0.png", "1.png", "2.png"]), [2, math.nan, 1])
    with pytest.raises(UsageError, match="which column"):
        scores(tmp_path, ",id,score\n0,2,1\n1,0,2", ["0.png", "1.png", "2.png"])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=6), st.booleans())
def test_any_number_survives_either_convention(tmp_path_factory, values, continental):
    text = "\n".join(f"{row},{value!r}" for row, value in enumerate(values))
    text = text.replace(",", ";").replace(".", ",") if continental else text
    assert scores(tmp_path_factory.mktemp("s"), text, list(map(str, range(len(values))))).tolist() == values
