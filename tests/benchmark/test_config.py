import pytest

from benchmark.config import with_config
from benchmark.errors import UsageError

CONFIG = """
preset = "quick"
task = "mnist-norm"
method = ["baseline", "naive"]
first-split = 4
results = "out"
dry_run = true

[set]
budget = 40
keep = 10
augmentations = ["rotate", "smooth"]
"""


@pytest.mark.parametrize("saved", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n")])
def test_the_file_mirrors_the_flags_and_flags_win(tmp_path, saved):
    (tmp_path / "c.toml").write_bytes(saved.encode())
    flags = with_config(tmp_path / "c.toml", ["--preset", "standard", "--method", "rotate", "--set", "budget=7"])
    assert (flags.preset, flags.task, flags.method) == ("standard", ["mnist-norm"], ["rotate"])
    assert (flags.first_split, flags.results, flags.dry_run, flags.force) == (4, tmp_path / "out", True, False)
    assert dict(flags.set) == {"budget": "7", "keep": "10", "augmentations": "rotate,smooth"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"prest = 'quick'", "Did you mean 'preset'"),
        (b"splits = -1", "at least 1"),
        (b"splits = [1, 2]", "splits cannot be"),
        (b"force = 'no'", "true or false"),
        (b"\npreset = quick", "line 2"),
        ("preset = 'quick'".encode("utf-16"), "UTF-8"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "c.toml").write_bytes(content)
    with pytest.raises(UsageError, match=rf"c\.toml.*{message}"):
        with_config(tmp_path / "c.toml", [])
