import bz2
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pytest

from x2vec.core.errors import DataError, UsageError
from x2vec.data.settings import SourceSettings
from x2vec.data.sources import expand_paths, open_bytes, open_text, plain_suffix

CONTENT = b"".join(b"line %d\n" % number for number in range(5000))


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped({"inner.csv": data, "__MACOSX/._inner.csv": b"\0"}),
}


def content(path):
    with open_bytes(path) as stream:
        return stream.read()


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_are_read_and_truncated_ones_named(tmp_path, suffix):
    path = tmp_path / f"a.CSV.{suffix}"
    path.write_bytes(packed := PACKERS[suffix](CONTENT))
    assert expand_paths(path) == [path]
    assert (content(path), plain_suffix(path)) == (CONTENT, ".csv")
    path.write_bytes(packed[: len(packed) // 2])
    with pytest.raises(DataError, match="truncated or damaged"):
        content(path)


def test_a_zip_of_several_files_is_a_folder(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"/b/two.txt": "2", "./a.txt.gz": gzip.compress(b"1")}))
    assert [content(path) for path in expand_paths(tmp_path / "a.zip")] == [b"1", b"2"]
    assert [content(path) for path in expand_paths(f"{tmp_path}/a.zip/b/two.txt")] == [b"2"]
    with pytest.raises(DataError, match=r"no file .* It holds a\.txt\.gz, b/two\.txt"):
        content(tmp_path / "a.zip/three.txt")


def test_folders_globs_and_literal_names(tmp_path):
    for name in ("d1.csv", "d[1].csv", ".hidden", "sub/x.txt", ".git/y.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub/loop").symlink_to(tmp_path)

    def names(*sources):
        return [path.name for path in expand_paths([f"{tmp_path}/{source}" for source in sources])]

    assert names("") == ["d1.csv", "d[1].csv", "x.txt"]
    assert names("d[1].csv") == ["d[1].csv"]
    assert names("d[1].csv", "*.csv") == ["d[1].csv", "d1.csv"]
    with pytest.raises(DataError, match="no file or folder"):
        names("*.tsv")


def test_standard_input_is_read_and_left_open(monkeypatch):
    monkeypatch.setattr("sys.stdin", stdin := io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbfa\r\nb")))
    with open_text(expand_paths("-")[0], SourceSettings().encoding) as text:
        assert text.read() == "a\nb"
    assert not stdin.closed


def test_encodings_are_named_not_guessed(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("café".encode("cp1252"))
    with pytest.raises(DataError, match=r"0xe9.*`encoding`"), open_text(path, "utf-8-sig") as text:
        text.read()
    assert SourceSettings(encoding="UTF8") == SourceSettings()
    for name in ("klingon", "base64"):
        with pytest.raises(UsageError, match="`encoding`"):
            SourceSettings.parse({"encoding": name})
