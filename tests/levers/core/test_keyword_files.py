import csv
import datetime
import io
import subprocess
import sys
import zipfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from levers.core.composition import Composition
from levers.core.keyword_files import MAX_BYTES, read_keyword_file, write_csv, write_xlsx
from levers.core.validation import CompositionError

EMPTY = Composition(slug="shop")
MAP = {"issue_refund": ["refund", "money back"], "get_order": ["order"]}
HEADER = ["tool", "keyword"]
ROWS = [["issue_refund", "refund"], ["issue_refund", "money back"], ["get_order", "order"]]
BODY = "issue_refund,refund\nissue_refund,money back\nget_order,order\n"
CLEAN = "tool,keyword\n" + BODY
SHEET = "xl/worksheets/sheet1.xml"


def mapped(keywords):
    return EMPTY.changed(tool_trigger_keywords=keywords)


def read(content):
    return read_keyword_file(content.encode() if isinstance(content, str) else content)


def map_in(content):
    return read(content).applied_to(EMPTY).tool_trigger_keywords


def problems_in(content):
    with pytest.raises(CompositionError) as refusal:
        read(content)
    return refusal.value.problems


def workbook(*sheets, edit=lambda book: None):
    book, file = Workbook(), io.BytesIO()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(file)
    return file.getvalue()


def with_xml(content, old, new):
    """For what openpyxl does not write."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        assert old in source.read(SHEET)
        for name in source.namelist():
            part = source.read(name)
            target.writestr(name, part.replace(old, new, 1) if name == SHEET else part)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "sep line and no header": "sep=;\r\n" + BODY.replace(",", ";"),
    "title": '"Acme" keywords, v2; final\n,\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n , \n"),
    "header case": " TOOL NAME ,Keywords (one each)\n" + BODY,
    "synonyms": "function_name,Trigger phrases\n" + BODY,
    "no header": BODY,
    "repeated header and rows": CLEAN + CLEAN,
    "spaces": CLEAN.replace("money back", "money\xa0 back\u200b").replace(",", "\xa0, "),
    "padded quotes": 'tool,keyword\n "issue_refund" , "refund, money back" \nget_order,order',
    "list in a cell": "tool;keywords\nissue_refund;refund, money back,\nget_order;order",
    "bars in a cell": "tool,keywords\nissue_refund,refund|money back\nget_order,order",
    "lines in a cell": 'tool,keywords\nissue_refund,"refund\r\nmoney back"\nget_order,order',
    "unquoted list": "tool,keywords\nissue_refund,refund,money back\nget_order,order",
    "columns": "Tool,Keyword 1,Keyword 2\nissue_refund,refund,money back\nget_order,,order",
    "swapped": "keyword,tool\nrefund,issue_refund\norder,get_order\nmoney back,issue_refund",
    "extra": ",Name,Tool,Keywords\n0,A,issue_refund,refund;money back\n1,B,get_order,order",
    "control character aside": CLEAN.replace("keyword", "keyword,note") + ",,\x1b[32mnew\n",
    "aside": "tool,keyword,,\nissue_refund,refund;money back,,ask Billing\nget_order,order,,",
    "blank tool": "tool,keyword\nissue_refund,refund\n,money back\n\nget_order,\n,order",
    "workbook": workbook([["Keywords"], [], [None, *HEADER], *([None, *row] for row in ROWS)]),
    "second sheet": workbook([["Read me"]], [HEADER], [HEADER, *ROWS]),
    "merged": workbook([HEADER, *ROWS], edit=lambda book: book["S1"].merge_cells("A2:A3")),
    "wrong dimension": with_xml(workbook([HEADER, *ROWS]), b'ref="A1:B4"', b'ref="A1:B2"'),
    "dates aside": workbook([[*HEADER, "Added"], *([*r, datetime.date(2026, 1, 2)] for r in ROWS)]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_gives_the_same_map_however_it_was_saved(form):
    assert map_in(SAVED[form]) == MAP


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *((name, "dépôt 退款") for name in ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
        ("cp1252", "dépôt annulé réclamation reçu l’été"),
        ("cp1250", "zamówienie płatność hasło wysyłka błąd"),
        ("cp1251", "возврат деньги заказ отмена доставка"),
        ("gbk", "退款 订单 发票 取消 快递 密码 付款 退货"),
        ("cp932", "返金 注文 請求書 キャンセル 支払い"),
    ],
)
def test_encodings_give_the_same_keywords(encoding, words):
    rows = "".join(f"help;{word}\r\n" for word in words.split())
    text = "tool;keyword\r\n" + "get_order;my order\r\n" * 200 + rows
    assert map_in(text.encode(encoding)) == {"get_order": ["my order"], "help": words.split()}


def test_a_guessed_encoding_is_named_with_the_words_to_check():
    [note] = read((CLEAN + "get_order,dépôt annulé").encode("cp1252")).notes
    assert "read as Windows-1252" in note
    assert "'dépôt annulé' in row 5" in note


@pytest.mark.parametrize(
    ("content", "notes"),
    [
        (CLEAN, []),
        (SAVED["title"], ["Ignored above the header: row 1."]),
        (SAVED["extra"], ["Ignored: columns 1, 'Name'."]),
        (SAVED["second sheet"], ["Ignored: sheets 'S1', 'S2'."]),
        (SAVED["blank tool"], ["Given to the tool above: rows 3, 6."]),
        (SAVED["unquoted list"], ["Read as keywords, though with no heading: column 3."]),
        (CLEAN + "escalate,", ["Left out, for having no keywords: tool 'escalate'."]),
    ],
    ids=range(7),
)
def test_what_was_ignored_or_assumed_is_noted(content, notes):
    assert read(content).notes == notes


REFUSED = {
    "row 2: 'refund' has no tool": "tool,keyword\n,refund",
    "row 6: 'stray' has no tool": CLEAN + "\n,stray",
    "row 4: 'stray' has no tool": "tool,keyword\na,x\na,y\n,stray",
    "row 2: a quotation mark": 'tool,keyword\na,"refund\nb,order\n',
    "row 3: a quotation mark": 'tool,keyword\na,x\na,"refund\nb,"order"\n',
    "row 2: 'issue_refund' is past the last heading": "keyword,tool\nrefund,return,issue_refund",
    "row 2: 'new' is past the last heading": "tool,keywords,note\na,refund,return,new",
    "row 5: 'get_order;status' is all in one cell": CLEAN + "get_order;status",
    "row 5: 're*fund' has a *": CLEAN + "a,re*fund",
    "row 5: String should have at most 200": CLEAN + "a," + "x" * 201,
    "row 1: several columns name the tool": "tool,keyword,tool\na,b,c",
    "row 1: no header": "refund,issue_refund\norder,get_order",
    "row 2: no header": "\nVerktyg,Nyckelord\n" + BODY,
    "sheet 'S1', row 1; sheet 'S2', row 1: each": workbook([HEADER, *ROWS], [HEADER, ROWS[0]]),
    "sheet 'S1', row 2: a cell was turned into the date": workbook(
        [HEADER, ["a", datetime.date(2026, 7, 24)]]
    ),
    "sheet 'S1', row 2: a cell shows the error #NAME?": workbook([HEADER, ["a", "#NAME?"]]),
    "sheet 'S1', row 2: a formula has no saved result": workbook([HEADER, ["a", "=C2"]]),
    "sheet 'S1', row 2: a cell holds the number 0.5": workbook(
        [HEADER, ["a", 0.5]], edit=lambda book: setattr(book["S1"]["B2"], "number_format", "0%")
    ),
    "The file is empty": "",
    "The file is an old .xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500),
    "The file is damaged": SAVED["workbook"][:-100],
    "The file is neither XLSX nor readable text": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_an_ambiguous_or_broken_file_is_refused_with_the_place_and_the_cause(message):
    [problem] = problems_in(REFUSED[message])
    assert problem.startswith(message)


def test_only_the_first_problems_are_listed():
    problems = problems_in("tool,keyword\n" + "a,*\n" * 500)
    assert [problem.split(":")[0] for problem in problems[-2:]] == [
        "row 21",
        "There are more problems.",
    ]


def test_numbers_and_booleans_are_read_as_they_show():
    content = workbook([HEADER, ["a", 404, 2.5, -5, True]])
    assert map_in(content) == {"a": ["404", "2.5", "-5", "TRUE"]}


def test_a_formula_gives_its_saved_result():
    content = workbook([HEADER, ["a", "=C1"], ["a", "=C2"]])
    for row, result in ((2, b"refund"), (3, b"")):
        old = b'r="B%d"><f>C%d</f><v />' % (row, row - 1)
        content = with_xml(content, old, b'r="B%d" t="str"><f>C1</f><v>%s</v>' % (row, result))
    assert map_in(content) == {"a": ["refund"]}


def test_a_hidden_sheet_is_not_the_map():
    sheets = [HEADER, *ROWS], [HEADER, ["old_tool", "old"]]
    content = workbook(*sheets, edit=lambda book: setattr(book["S2"], "sheet_state", "hidden"))
    assert map_in(content) == MAP


def test_a_workbook_with_xml_entities_is_refused():
    content = with_xml(SAVED["merged"], b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet')
    assert problems_in(content)[0].startswith("The file is damaged")


def with_rows(xml):
    return with_xml(SAVED["merged"], b"</sheetData>", xml + b"</sheetData>")


@pytest.mark.parametrize(
    ("limit", "make"),
    [
        ("10,000,000 bytes", lambda: bytes(MAX_BYTES + 1)),
        ("50,000,000 bytes unpacked", lambda: with_rows(b" " * 50_000_000)),
        ("200,000 rows", lambda: with_rows(b"<row><c/></row>" * 200_000)),
        ("200,000 rows", lambda: CLEAN + "a\n" * 200_000),
        ("200,000 keywords", lambda: CLEAN + f"a,{'b;' * 60_000}\n" * 4),
        ("3,000,000 cells", lambda: with_rows(b'<row><c r="XFD9"/></row>' * 200)),
    ],
)
def test_a_file_past_a_limit_is_refused(limit, make):
    assert problems_in(make()) == (f"The file is past the limit of {limit}.",)


def test_a_file_replaces_the_map_and_nothing_else():
    before = EMPTY.changed(tool_trigger_keywords={"old": ["x"]}, always_include_tools=["old"])
    assert read(CLEAN).applied_to(before) == before.changed(tool_trigger_keywords=MAP)


def test_a_file_with_no_keywords_does_not_erase_a_map():
    with pytest.raises(CompositionError, match="would erase the whole map"):
        read("tool,keyword\nissue_refund,\n").applied_to(mapped(MAP))


AWKWARD = [
    *"=+-@'\",;|\t\r\n _\x01\x1b\x1f\x85\xa0\u200b\u2028\ufeff\uffff＝،",
    *["007", "1e5", "TRUE", "-5", "'x", "#N/A", "退款", "😀", "tool", "keyword", "sep=;"],
    *["_x000D_", "_x005F_", "_x0001", "x005F_", "+AGE-", "~{<:Ky~}", "# coding: utf-16"],
    '<meta charset="utf-7">',
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), min_size=1, max_size=4).map(
    "".join
)


def is_valid(keywords):
    try:
        return bool(mapped(keywords))
    except CompositionError:
        return False


maps = st.dictionaries(
    texts.filter(lambda tool: is_valid({tool: ["a"]})),
    st.lists(texts.filter(lambda keyword: is_valid({"a": [keyword]})), min_size=1, max_size=4),
    max_size=4,
)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(maps)
@example({})
@example({"tool": ["keyword", "tool"], "'tool": ["keyword"]})
@example({f"{text}a{text}b": ["a"] for text in AWKWARD})
@example({"a": [text for text in AWKWARD if is_valid({"a": [text]})]})
def test_importing_an_export_changes_nothing(keywords):
    composition = mapped(keywords)
    exports = write_csv(composition), write_csv(composition, bom=True), write_xlsx(composition)
    for content in exports:
        assert read(content).applied_to(EMPTY) == composition
        assert read(content).applied_to(composition) == composition


FORMULAS = mapped({"=A1": ["=1+1", "+1", "-5", "@SUM(A1)", "#N/A"], "a;=A1\t=A1": ["007"]})


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_of_a_csv_starts_a_formula_whatever_it_is_split_at(delimiter):
    rows = list(csv.reader(io.StringIO(write_csv(FORMULAS).decode()), delimiter=delimiter))
    assert len(rows) == 7
    assert [cell for row in rows for cell in row if cell[0] in "=+-@"] == []


def test_every_cell_of_a_workbook_is_text_as_it_was_typed():
    cells = load_workbook(io.BytesIO(write_xlsx(FORMULAS))).active["B"][1:]
    assert [cell.value for cell in cells] == ["=1+1", "+1", "-5", "@SUM(A1)", "'#N/A", "007"]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}


def test_a_csv_has_a_bom_only_on_request():
    assert write_csv(mapped(MAP)) == CLEAN.encode()
    assert write_csv(mapped(MAP), bom=True) == CLEAN.encode("utf-8-sig")


def test_the_libraries_are_not_loaded_until_a_file_is_read():
    program = (
        "import sys, levers.core.keyword_files; print({'openpyxl', 'chardet'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
