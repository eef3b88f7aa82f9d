import pytest

from ensembles.data.encoding import detect_encoding

CITIES = {
    "cp1250": "Łódź Kraków Gdańsk Wrocław",
    "cp1251": "Москва Казань Пермь",
    "cp1252": "España Málaga Forlì Città Tromsø Genève",
    "cp1253": "Αθήνα Πάτρα",
    "cp1254": "İstanbul Eskişehir Muğla Diyarbakır Aydın",  # noqa: RUF001
    "cp1255": "ירושלים חיפה",
    "cp1257": "Rīga Liepāja Jēkabpils",
    "cp874": "กรุงเทพ เชียงใหม่",
    "gbk": "北京 上海 广州",
    "shift_jis": "東京 大阪 名古屋",
    "cp949": "서울 부산",
    "utf-16-le": "Genève Oslo",
}
SIGNS = ["£12.50", "½", "¥300", "±5", "€", "m²"]


@pytest.mark.parametrize(
    ("encoding", "words"), [*CITIES.items(), *(("cp1252", sign) for sign in SIGNS)]
)
def test_a_few_words_among_many_numbers_are_read_rightly(tmp_path, encoding, words):
    cells = ["Rome"] * 500 + words.split()
    text = "n,city\n" + "".join(f"{n / 7},{cell}\n" for n, cell in enumerate(cells))
    (path := tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert path.read_bytes().decode(detect_encoding(path, "t.csv")) == text


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_an_expected_code_page_settles_a_short_file_unless_it_is_unicode(tmp_path, encoding):
    (path := tmp_path / "t.csv").write_bytes("sex\nЖ\n".encode(encoding))
    assert detect_encoding(path, "t.csv", code_page="cp1251") == encoding
