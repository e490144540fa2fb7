"""The lenient reading of vendors/config.ini. test_golden.py has GE's."""

import pytest

from aicpu_engine import AicpuError, read_load_priority


@pytest.fixture
def config(tmp_path):
    def write(content):
        path = tmp_path / "config.ini"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        "load_priority=a,b",
        "\ufeffload_priority=a,b\r\n",
        "# c\n[s]\nload_priority=a,,b,\n",
        b"#\xb3\xa7\nload_priority=a,b",
    ],
)
def test_no_warning_where_ge_agrees(config, content):
    assert read_load_priority(config(content)) == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("load_priority=a, b", 'line 1: GE looks for " b"'),
        ("\nload_priority = a,b", 'line 2: GE looks for " a"'),
        ('load_priority="a,b"', "line 1: GE looks for"),
        ("load_priority=a\uff0cb", "line 1: GE looks for"),
        ("load_priority=a,b # c", 'GE looks for "b # c"'),
        ("load_priority=a,\n  b\n", 'does not load "b"'),
        ("LOAD_PRIORITY=a,b", "line 1: GE finds no load_priority"),
        ("load_priority=a,b\n".encode("utf-16"), "line 1: GE finds no load_priority"),
        (";load_priority=old\nload_priority=a,b", 'line 1: GE looks for "old", taking this line in place of line 2'),
        ("  # load_priority list\nload_priority=a,b", 'line 1: .* no "="'),
        ("\ufeff#load_priority=old\nload_priority=a,b", 'GE looks for "old"'),
        ("load_priority=a,b;c\n\tnot a vendor", 'GE looks for "b;c"'),
        ("load_priority: a,b", 'no "="'),
    ],
)
def test_what_was_meant_with_what_ge_reads(config, content, words):
    with pytest.warns(UserWarning, match=words):
        assert read_load_priority(config(content)) == ["a", "b"]


def test_a_setting_with_no_value_is_an_error(config):
    with pytest.raises(AicpuError, match='line 2: no "="'):
        read_load_priority(config("\nload_priority a,b\n"))


def test_missing_and_unreadable_differ(tmp_path):
    with pytest.raises(AicpuError, match="no such file"):
        read_load_priority(tmp_path / "absent.ini")
    with pytest.raises(AicpuError, match="cannot be read"):
        read_load_priority(tmp_path)
