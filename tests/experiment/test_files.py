import errno
import os

import pytest

from safe_control.files import MAX_BYTES, claim_folder, read_data, write_atomically

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.yaml", "rate: 3e-4\r\nname: no é\r\n"), ("A.JSON", '{"rate": 3e-4,\r\n"name": "no é"}')],
)
def test_files_read_as_people_save_them(tmp_path, encoding, name, text):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read_data(tmp_path / name) == {"rate": 0.0003, "name": "no é"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "a: 1\na: 2", "line 2: found duplicate key"),
        ("a.json", '{"a": 1, "a": 2}', "duplicate key 'a'"),
        ("a.json", "", "not valid JSON"),
        ("a.yaml", "a: !!python/tuple [1]", "python/tuple"),
        ("a.yaml", "a:\n\tb: 1", "line 2"),
        ("a.yaml", LAUGHS, "aliases expand"),
        ("a.yaml", "a: &a [*a]", "aliases expand"),
        ("a.yaml", "[" * 40 + "]" * 40, "nested deeper"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.yaml", "#" * (MAX_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda text: text[:16],
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}: .*{cause}") as error:
        read_data(tmp_path / name)
    assert "\n" not in str(error.value)


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "result", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*result"):
        write_atomically(tmp_path / "result", "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"result": "old"}


def test_results_are_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = claim_folder(None, "../a:b"), claim_folder(None, "../a:b")
    assert first != second and first.resolve().parent == tmp_path / "runs"
    (first / "result").touch()
    with pytest.raises(FileExistsError, match="never overwritten"):
        claim_folder(first)
