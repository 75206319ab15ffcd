import io
import random
import shutil
import struct
import zipfile

import pytest

from blueprint.common.problems import InvalidFiles
from blueprint.spec import archive
from blueprint.spec.archive import read_archive, write_archive
from blueprint.spec.folder import read_folder
from tests.support.archives import zipped

FILES = {"app.yaml": "name: Café\n", "migrations/1_é.sql": "select 1;\r\n", "evals/app.yaml": "name: A set\n"}
CLUTTER = {
    "__MACOSX/shop/._app.yaml": b"\0\5\x16\7",
    "shop/.DS_Store": b"\0\0\0\1Bud1",
    "shop/migrations/._1.sql": b"\0\5\x16\7",
    "shop/migrations/Thumbs.db": b"\xd0\xcf\0",
    "shop/.git/app.yaml": "",
    "shop/node_modules/thing/app.yaml": "",
    "shop/evals/notes.txt": "To do",
    "shop/migrations/": "",
}


def read(data):
    return read_archive(io.BytesIO(data), ("evals",))


def with_field(data, offset, layout, value):
    """Changes one field of the last entry in the zip's directory."""
    changed = bytearray(data)
    struct.pack_into(layout, changed, data.rindex(b"PK\1\2") + offset, value)
    return bytes(changed)


@pytest.mark.parametrize("wrapper", ["", "./", "shop/", "My things/shop/", "shop\\"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_zip_is_read_however_it_was_made(wrapper, encoding):
    slash = "\\" if "\\" in wrapper else "/"
    files = {wrapper + name.replace("/", slash): text.encode(encoding) for name, text in FILES.items()}
    assert read(zipped(files)) == FILES


def test_a_zip_gives_what_its_unpacked_folder_gives(tmp_path):
    (tmp_path / "it.zip").write_bytes(data := zipped({f"shop/{name}": text for name, text in FILES.items()} | CLUTTER))
    shutil.unpack_archive(tmp_path / "it.zip", tmp_path)
    assert read(data) == read_folder(tmp_path / "shop", ("evals",)) == FILES


@pytest.mark.parametrize("name", ["é_".encode(), "é__".encode("cp437")])
def test_names_that_are_not_marked_as_utf8_are_understood(name):
    data = zipped({"app.yaml": "", "migrations/XYZ.sql": ""}).replace(b"XYZ", name)
    assert list(read(data))[1].startswith("migrations/é_")


def test_what_is_written_reads_back():
    files = FILES | {"migrations/2.sql": "\ufeffselect 2", "migrations/3.sql": ""}
    assert read(write_archive("shop", files)) == files


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"name: Shop", "not a zip"),
        (b"", "not a zip"),
        (zipped(FILES)[:-30], "damaged"),
        (with_field(zipped(FILES), 8, "<H", 1), "encrypted"),
        (with_field(zipped({"app.yaml": "a" * 100_000}), 24, "<I", 10), "damaged"),
        (with_field(zipped({"app.yaml": "a"}), 24, "<I", 60_000_000), "app.yaml: A file may be at most"),
        (with_field(zipped({"app.yaml": "../real.yaml"}), 38, "<I", 0o120777 << 16), "a link"),
        (zipped(FILES, zipfile.ZIP_BZIP2), "compression"),
        (zipped({"shop/App.yml": ""}), "no app.yaml"),
        (zipped({"a/app.yaml": "", "b/app.yaml": ""}), "more than one app: a/app.yaml, b/app.yaml"),
        (zipped({"app.yaml": "a", "./app.yaml": "b"}), "two different files"),
        (zipped(FILES | {"migrations\\..\\..\\x.sql": ""}), "leads outside"),
        (zipped(FILES | {"/x.sql": ""}), "leads outside"),
        (zipped(FILES | {"migrations/2.sql": b"\0", "evals/b.yml": b"\0"}), "(?s)evals/b.yml: This.*2.sql: This"),
        (zipped({"app.yaml": ""} | {f"migrations/{n}.sql": "" for n in range(5000)}), "at most 5,000 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_with_the_cause(data, cause):
    with pytest.raises(InvalidFiles, match=cause):
        read(data)


def test_the_expanded_size_is_capped_across_files(monkeypatch):
    monkeypatch.setattr(archive, "LARGEST_BYTES", 1_000_000)
    with pytest.raises(InvalidFiles, match="more than 1 MB when they are expanded"):
        read(zipped({"app.yaml": " " * 600_000, "migrations/1.sql": " " * 600_000}))


def test_a_damaged_byte_is_never_a_crash_or_a_different_app():
    data, chance = zipped(FILES), random.Random(1)
    for position in range(len(data)):
        damaged = data[:position] + chance.randbytes(1) + data[position + 1 :]
        try:
            files = read(damaged)
        except InvalidFiles:
            continue
        assert files == FILES
