"""The grid that every format's tables go through, and CSV files."""

import pytest
from outlines import outline

from hf_mrc.parsing.reading import read_string

FEES = ['ROW Item: Permit, "A", Price: £85', "ROW Item: Key, Price: £25"]


@pytest.mark.parametrize(
    "source",
    [
        'Item,Price\n"Permit, ""A""",£85\nKey,£25',
        'sep=;\r\n;\r\nItem;Price\r\n"Permit, ""A""";£85\r\n;\r\nKey;£25\r\n',
        'Item\tPrice\t\rPermit, "A"\t£85\t\rKey\t£25\t\r',
        '"Item", "Price"\n"Permit, ""A""", "£85"\n\n"Key", "£25"\n',
        ',Item,Price\n0,"Permit, ""A""",£85\n1,Key,£25',
        ',,\n,Item,Price\n,"Permit, ""A""",£85\n,Item,Price\n,Key,£25',
    ],
)
def test_a_csv_file_as_people_save_it(source):
    assert outline(read_string(source, "a.csv")) == FEES
    *_, row = read_string(source, "a.csv").blocks
    assert [(cell.column, row.text[cell.start : cell.end]) for cell in row.cells] == [("Item", "Key"), ("Price", "£25")]
    assert source[row.segments[-1].start : row.segments[-1].end] == "£25"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Fees\nItem,Price\nKey,£25", ["CAPTION Fees", "ROW Item: Key, Price: £25"]),
        ("Rent,£950\nKey,£25", ["ROW Rent: £950", "ROW Key: £25"]),
        ("Ada,1990,Oslo\nTom,1985,Rome", ["ROW Ada, 1990, Oslo", "ROW Tom, 1985, Rome"]),
        ("Item,Price\nKey,£25\nRent,£1,200", ["ROW Item: Key, Price: £25", "ROW Item: Rent, Price: £1,200"]),
        ("Name,Pay\nAda,5\nBob,\nTom,7", ["ROW Name: Ada, Pay: 5", "ROW Name: Bob", "ROW Name: Tom, Pay: 7"]),
        ("Name,City\nAda,Oslo", ["ROW Name: City", "ROW Name: Ada, City: Oslo"]),
        (
            ",Sales,,Costs,\n,2019,2018,2019,2018\nEurope:,,,,\nOslo,1,2,3,4",
            ["TERM Europe:", "  ROW Oslo, Sales 2019: 1, Sales 2018: 2, Costs 2019: 3, Costs 2018: 4"],
        ),
        (
            "Item,Price\nKey,5\nStaff:,\nName,Age\nAda,30",
            ["ROW Item: Key, Price: 5", "TERM Staff:", "  ROW Name: Ada, Age: 30"],
        ),
        ("Goods,,Tax\nItem,Price,Rate\nKey,5,2", ["ROW Goods Item: Key, Goods Price: 5, Tax Rate: 2"]),
        ("Item,Weight\n,kg\nSpare\xa0key,5", ["ROW Item: Spare key, Weight kg: 5"]),
    ],
    ids=[
        "title",
        "no header",
        "years",
        "thousands",
        "missing value",
        "unsure header",
        "two header rows",
        "two tables",
        "groups",
        "units",
    ],
)
def test_the_header_is_found(source, expected):
    assert outline(read_string(source, "a.csv")) == expected


def test_merged_cells():
    html = """<table><tr><th colspan=4>Fees
        <tr><th rowspan=2>Day<th colspan=3>Price<tr><th colspan=2>Adult<th>Child
        <tr><td rowspan=2>Monday<td>$<td>8<td>4<tr><td colspan=3>free</table>"""
    assert outline(read_string(html, "a.html")) == [
        "CAPTION Fees",
        "ROW Day: Monday, Price Adult: $8, Price Child: 4",
        "ROW Day: Monday, Price Adult / Price Child: free",
    ]


@pytest.mark.parametrize(
    "source",
    [
        "SKU,Product,Price\nA-100,Desk lamp,24.99\nA-101,Floor lamp,59.00\n",
        "Item\tNote\tPrice\nKey\t\t25\n",
        'Item;Price\r\n"Permit; A";8,50\r\n',
        "Item, Price\nKey, 25\nPermit, 85",
        "Name,Team\n" + "Omar,IT\n" * 9000,
    ],
    ids=range(5),
)
def test_a_table_with_no_extension_is_known_by_its_content(source):
    assert outline(read_string(source, "prices")) == outline(read_string(source, "prices.csv"))


@pytest.mark.parametrize(
    "source",
    [
        "If it rains, we stay in\nIf it snows, we ski\nIf not, we walk",
        "The rent is $1,200 a month\nThe deposit is $2,400\nThe fee is $1,000",
        "Dear Ann,\nMany thanks,",
        "如果下雨,我们不去。\n如果下雪,我们去。",
        "1.\tOpen it\n2.\tClose it",
        "Name:\tAnn\nRole:\tManager",
        "Item|Price\n---|---\nKey|25",
        "," * 100_000,
    ],
    ids=range(8),
)
def test_prose_with_commas_is_no_table(source):
    assert outline(read_string(source, "notes")) == outline(read_string(source, "notes.txt"))


def test_rows_with_only_their_first_cell_keep_the_header():
    table = "| Task | Owner | Due |\n|---|---|---|\n| Book room | | |\n| Order food | | |\n"
    rows = ["ROW Task: Book room", "ROW Task: Order food"]
    assert outline(read_string(table, "a.md")) == rows
    assert outline(read_string(table + "| Pay | Ann | |", "a.md")) == [*rows, "ROW Task: Pay, Owner: Ann"]


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.html", '<table><tr><th>Feature<th>Pro<tr><td><img alt="Key" src=k>SSO<td><img alt="Yes" src=y></table>'),
        ("a.md", "| Feature | Pro |\n|---|---|\n| ![Key](k) SSO | ![Yes](y) |"),
    ],
)
def test_a_picture_alone_in_a_cell_is_read_as_its_description(name, source):
    [row] = read_string(source, name).blocks
    assert row.text == "Feature: SSO, Pro: Yes"
    assert source[row.segments[-1].start : row.segments[-1].end] == "Yes"
