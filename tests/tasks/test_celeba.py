import shutil
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from benchmark.cache import cached_array
from tasks import TASKS, DataError, DataMissing, TaskContext, celeba
from tasks.image_files import ImageFiles
from tests.support import write_images


def load(path, **options):
    return TASKS["celeba-norm"](TaskContext(**{"initial": 3, "celeba_size": 8, "celeba": path} | options))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("layout", [".", "img_align_celeba", "img_align_celeba/img_align_celeba", "celeba/faces é"])
def test_every_layout_gives_the_central_squares(tmp_path, layout, zipped):
    root = tmp_path / "data"
    pixels = write_images(root / layout, 5, size=(8, 12))
    for stray in (f"{layout}/.DS_Store", f"{layout}/._000.png", "__MACOSX/a/000.png", "list_attr_celeba.txt"):
        (root / stray).parent.mkdir(parents=True, exist_ok=True)
        (root / stray).write_text("not an image")
    task = load(tmp_path / shutil.make_archive(root, "zip", root) if zipped else root)
    expected = torch.from_numpy(pixels[:, 2:10]).permute(0, 3, 1, 2) / 255
    assert torch.equal(task.reference, expected[0])
    assert torch.equal(task.pool, expected[1:])
    assert task.objective(expected[:1]).item() == task.optimum
    assert task.source == ("data.zip" if zipped else "data")


def test_only_the_needed_images_are_read_and_only_once(tmp_path, monkeypatch):
    write_images(tmp_path, 9)
    read, original = [], ImageFiles.read
    monkeypatch.setattr(celeba, "POOL_SIZE", 5)
    monkeypatch.setattr(ImageFiles, "read", lambda self, name, size: read.append(name) or original(self, name, size))
    first = load(tmp_path, cached=cached_array)
    assert load(tmp_path, cached=cached_array).hash == first.hash
    assert read == [f"00{index}.png" for index in range(5)]
    Image.fromarray(np.zeros((10, 12, 3), np.uint8)).save(tmp_path / "002.png")
    assert load(tmp_path, cached=cached_array).hash != first.hash


def test_a_web_page_saved_as_the_zip(tmp_path):
    (tmp_path / "img_align_celeba.zip").write_text("<html>Quota exceeded</html>")
    with pytest.raises(DataError, match=r"img_align_celeba\.zip is neither.*by hand"):
        load(tmp_path / "img_align_celeba.zip")


def test_a_download_without_gdown_names_the_manual_route(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gdown", None)
    with pytest.raises(DataError, match=r"(?s)img_align_celeba\.zip.*gdown.*by hand"):
        celeba.download_celeba(tmp_path)


def test_data_that_cannot_serve_is_named(tmp_path):
    with pytest.raises(DataMissing, match="--celeba"):
        load(None)
    with pytest.raises(DataError, match="holds no images"):
        load(tmp_path)
    write_images(tmp_path / "a", 4)
    with pytest.raises(DataError, match="has 4 images"):
        load(tmp_path, initial=4)
    with pytest.raises(DataError, match="reference=4"):
        load(tmp_path, reference=4)
    (tmp_path / "a" / "001.png").write_bytes((tmp_path / "a" / "001.png").read_bytes()[:90])
    with pytest.raises(DataError, match=r"a/001\.png"):
        load(tmp_path)
    write_images(tmp_path / "b", 4)
    with pytest.raises(DataError, match=r"several folders \(a, b\)"):
        load(tmp_path)
