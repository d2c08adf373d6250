import pytest

from sizzle.errors import UsageError
from sizzle.textfile import decode_text

WESTERN = "We met at the café near Zoë’s house.\nIt cost €6, and nobody there seemed to mind.\n"
RUSSIAN = "Мы встретились в кафе у её дома.\nТам было тихо, и никто нам не мешал.\n"
JAPANESE = "私たちは彼女の家の近くの店で会いました。\nとても静かでした。\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        *((RUSSIAN, name) for name in ("utf-8", "cp1251", "koi8-r")),
        *((JAPANESE, name) for name in ("utf-16", "cp932", "euc-jp")),
        ("Spotkaliśmy się w kawiarni koło jej domu. Było już późno, więc poszliśmy.\n", "cp1250"),
        ("我们在她家附近的咖啡馆见面。那里很安静。\n", "gb18030"),
        ("", "utf-8"),
    ],
    ids=lambda value: value if value.isascii() else "text",
)
def test_text_comes_back_as_it_was_saved(text, encoding):
    assert decode_text(text.encode(encoding), "notes.txt") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late_in_a_large_file(encoding):
    text = "Nothing but plain letters here.\n" * 8000 + WESTERN
    assert decode_text(text.encode(encoding), "notes.txt") == text


def test_a_binary_file_is_refused_by_name():
    with pytest.raises(UsageError, match=r"photo\.png is not a text file"):
        decode_text(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "photo.png")
