import random
import re

import pytest

from x2vec.data.tables import small_numbers
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings
from x2vec.data.tables.small_numbers import parse_small_numbers

ODD = ["", "256", "300", "356", "999", "1000", "1255", "007", "00", "01", "-1", "+1", "1.0", " 1", "1 ", "é"]


@pytest.mark.parametrize("run", [1, 1 << 18])
def test_cells_are_parsed_exactly_or_left_to_another_parser(monkeypatch, run):
    monkeypatch.setattr(small_numbers, "_RUN", run)
    rng, parsed = random.Random(0), 0
    for _ in range(400):
        narrow = [rng.random() < 0.7 for _ in range(4)]
        rows = [
            [
                rng.choice(ODD)
                if rng.random() < (0.05 if own else 0.5)
                else str(rng.randrange(256) >> rng.randrange(9))
                for own in narrow
            ]
            for _ in range(3)
        ]
        end = rng.choice(["\n", "\r\n"])
        data = (end.join(map(";".join, rows)) + rng.choice([end, ""])).encode()
        found = parse_small_numbers(data, 3, ";", narrow, range(4))
        columns = list(zip(narrow, zip(*rows, strict=True), strict=True))
        if all(
            re.fullmatch(r"0|[1-9]\d*", c) and int(c) < 256 for own, cells in columns if own for c in cells
        ):
            parsed += 1
            assert [each.to_pylist() for each in found] == [
                list(map(int if own else str, cells)) for own, cells in columns
            ]
        else:
            assert found is None
    assert 100 < parsed < 350


@pytest.mark.parametrize("data", [b"1,2,3\n4\n", b"1,2\n\n", b"1,2,3,4\n5,6\n", b"1,2\r3,4\r"])
def test_lines_must_be_full_rows(data):
    assert parse_small_numbers(data, 2, ",", [True, True], range(2)) is None


def test_pixels_beside_an_id_and_a_label(tmp_path):
    rows = [
        [str(1000 + row), *(str(row * at % 256) for at in range(70)), f"kind {row % 3}"] for row in range(50)
    ]
    header = ["id", *(f"p{at}" for at in range(70)), "kind"]
    (tmp_path / "t.csv").write_text("\n".join(map(",".join, [header, *rows])))
    typed = read_table(tmp_path / "t.csv", TableSettings()).typed()
    assert [list(map(str, row.values())) for row in typed.to_pylist()] == rows
    assert [str(kind) for kind in typed.schema.types[:2]] == ["int64", "uint8"]
