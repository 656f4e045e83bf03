"""Files that are too long, too deep or too tightly zipped, and large ones that must pass."""

import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cdc.streams import deliver, event, run, stream
from tests.limits.capped import STORED, assert_says, assert_whole_and_working, capped, refusal
from tests.promises.helpers import DAY2

thorough = pytest.mark.thorough
MB = 1_000_000
DEEP = "[" * MB + "]" * MB


def gzip_bomb(start, filler):
    """Four gigabytes, as members that follow each other."""
    return gzip.compress(start) + gzip.compress(filler * (4 * MB // len(filler))) * 1000


def workbook(*pieces):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as parts, parts.open("xl/worksheets/a.xml", "w") as sheet:
        sheet.writelines(pieces)
    return content.getvalue()


def understated_workbook():
    """Its shared strings are three gigabytes of one text, and its directory says a hundred bytes."""
    sound, content = io.BytesIO(), io.BytesIO()
    book = openpyxl.Workbook()
    book.active.append(["id", "name"])
    book.save(sound)
    with zipfile.ZipFile(sound) as old, zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        for name in set(old.namelist()) - {"xl/sharedStrings.xml"}:
            new.writestr(name, old.read(name))
        with new.open("xl/sharedStrings.xml", "w", force_zip64=True) as strings:
            strings.writelines([b"<sst><si><t>", *[b"x" * MB] * 3000, b"</t></si></sst>"])
        new.getinfo("xl/sharedStrings.xml").file_size = 100
    return content.getvalue()


def parquet(name):
    content = io.BytesIO()
    pq.write_table(pa.table({"id": [1], "name": [name]}), content, compression="zstd")
    return content.getvalue()


LONG_LINE = "the line is over 16,000,000 characters long", "shorten the row"
SWELLS = "unzips to over 200 times its size", "Check what wrote it"
FILES = {
    "huge cell": ("csv", lambda: "id,name\n1," + "x" * 40 * MB, ":2:", *LONG_LINE),
    "gzip bomb": ("csv.gz", lambda: gzip_bomb(b"id,name\n", b"1,a\n"), *SWELLS),
}
MORE_FILES = {
    "zip bomb": ("xlsx", lambda: workbook(*[b"<row></row>" * 100_000] * 20), *SWELLS),
    "huge cell in Parquet": ("parquet", lambda: parquet("x" * 20 * MB), 'row 1: a value of "name" is over', "Shorten"),
    "huge cell of many lines": ("csv", lambda: 'id,name\n1,"' + "xxxxxxxxx\n" * 10 * MB + '"\n', ":2:", "16,000,000"),
    "huge cell in JSON": ("jsonl", lambda: json.dumps({"id": 1, "name": "x" * 100 * MB}), ":1:", *LONG_LINE),
    "huge list in Parquet": ("parquet", lambda: parquet([f"{n:0100}" for n in range(200_000)]), "row 1", "Shorten"),
    "gzip bomb of one line": ("csv.gz", lambda: gzip_bomb(b"id,name\n1,", b"x"), *SWELLS),
    "gzip bomb of blank lines": ("csv.gz", lambda: gzip_bomb(b"id,name\n", b"\n"), *SWELLS),
    "gzip bomb of JSON": ("jsonl.gz", lambda: gzip_bomb(b"", b'{"id":1,"name":"a"}\n'), *SWELLS),
    "gzip bomb as a workbook": ("xlsx.gz", lambda: gzip_bomb(b"PK", b"\0"), *SWELLS),
    "larger zip bomb": ("xlsx", lambda: workbook(*[b" " * MB] * 600), "over 500,000,000 bytes", "Save it as CSV"),
    "understated zip bomb": (
        "xlsx",
        understated_workbook,
        "not a complete xlsx file",
        "Export or copy it again",
    ),
    "far corner": ("xlsx", lambda: workbook(b'<c r="XFD1048576"><v>1</v></c>'), "XFD"),
}


@pytest.mark.parametrize("case", [*FILES, *(pytest.param(name, marks=thorough) for name in MORE_FILES)])
def test_a_file_is_refused(loaded, case):
    suffix, content, *words = (FILES | MORE_FILES)[case]
    loaded.write(place := f"data/crm/{DAY2}.{suffix}", content())
    assert_says(refusal(loaded, "refresh", "--date", DAY2), place, *words)
    assert_whole_and_working(loaded)


def test_large_sets_within_the_limits_fit_the_default_memory(ws):
    sets = [[f"tag {row * 31 + n * 7}" for n in range(500 + row % 1000)] for row in range(2000)]
    pq.write_table(pa.table({"id": range(2000), "tags": sets}), rows := ws.root / "rows.parquet", use_dictionary=False)
    mapping = ws.write("sets.yaml", "source_name: sets\nprimary_key: id\npredicate_mapping: {tags: schema:keywords}")
    done = ws.cli("quadify", mapping, rows, "--date", DAY2, "-o", out := ws.root / "sets.nq")
    assert done.returncode == 0, done.stderr
    assert out.read_bytes().count(b"/keywords> ") == sum(map(len, sets))


def alias_bomb(link):
    levels = (f"a{n}: &a{n} " + link.replace("*", f"*a{n - 1}") for n in range(1, 40))
    return "\n".join(["a0: &a0 {k: v}", *levels])


ALIASES = "over 200,000 values, with each alias counted", "Use fewer aliases"
NESTED = "nested over 20 deep", "Flatten it"
CONFIGS = {
    "alias bomb": ("mappings/bomb.yaml", alias_bomb("[*, *, *, *, *, *, *, *, *]"), *ALIASES),
    "merge bomb": ("policy.yaml", alias_bomb("{<<: *, a: *, b: *}"), *ALIASES),
    "deep JSON": ("mappings/deep.json", DEEP[MB // 2 : -MB // 2], *NESTED),
    "deep YAML": ("matching.yaml", "[" * MB, *NESTED),
}


@pytest.mark.parametrize("case", ["alias bomb", *(pytest.param(name, marks=thorough) for name in list(CONFIGS)[1:])])
def test_a_config_file_is_refused(loaded, case):
    name, content, *words = CONFIGS[case]
    file = loaded.write(name, content)
    assert_says(refusal(loaded, "refresh", "--date", "2024-03-01", code=2), f"{name}:", *words)
    file.unlink()
    assert_whole_and_working(loaded)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        pytest.param(DEEP, "nested over 64 deep", id="deep"),
        pytest.param("[" * 65 + "1" + "]" * 65, "nested over 64 deep", id="just too deep", marks=thorough),
        pytest.param(f"[{'1,' * 5 * MB}1]", "over 250,000 members", id="many", marks=thorough),
    ],
)
def test_a_line_of_json_is_set_aside_and_its_record_stays(loaded, value, cause):
    loaded.write(place := f"data/crm/{DAY2}.jsonl", f'{{"id": 1, "name": {value}}}\n{{"id": 2, "name": "Bo"}}\n')
    done = capped(loaded, "refresh", "--date", DAY2)
    assert done.returncode == 0
    assert_says(done.stderr, f"{place}, row 1", cause)
    assert_whole_and_working(loaded)


@thorough
@pytest.mark.parametrize("value", [DEEP, '{"a":' * MB + "1" + "}" * MB], ids=["lists", "objects"])
def test_deep_json_in_a_cell_is_not_followed(ws, value):
    mapping = ws.mapping(derive={"name": {"path": "doc.a"}})
    rows = [(1, value), (2, '{"a": "Bo"}')]
    file = ws.write("in.jsonl", "\n".join(json.dumps({"id": key, "doc": doc}) for key, doc in rows))
    done = capped(ws, "quadify", mapping, file)
    assert_says(done.stderr, "in.jsonl, row 1", "nested over 64 deep")
    assert '"Bo"' in done.stdout


def put(value):
    return event("u", 9, {"id": 1, "name": "VALUE"}).replace('"VALUE"', value)


EVENTS = {
    "deep": (lambda: put(DEEP), "nested over 64 deep"),
    "many": (lambda: put(f"[{'1,' * MB}1]"), "over 250,000 members"),
    "long": (lambda: put(f'"{"x" * 100 * MB}"'), LONG_LINE[0]),
    "bomb": (lambda: gzip_bomb(b"", b"\n"), SWELLS[0]),
}


@thorough
@pytest.mark.parametrize("case", EVENTS)
def test_an_event_becomes_a_gap_and_the_stream_goes_on(ws, case):
    content, cause = EVENTS[case]
    stream(ws)
    deliver(ws, "1.json", event("c", 1, {"id": 1, "name": "Ada"}))
    run(ws)
    ws.write("data/crm/2.json", content())
    deliver(ws, "3.json", event("c", 10, {"id": 2, "name": "Bo"}))
    done = capped(ws, "refresh")
    assert done.returncode == 0, done.stderr
    assert_says(done.stderr, "data/crm/2.json", cause, "Changes may be missing")
    assert (ws.values(), ws.project.verify().damage) == (STORED, [])


@thorough
def test_large_input_that_people_do_bring_passes(loaded):
    """A long text, a nested value, and a wide, sparse sheet that was saved with all its empty rows."""
    text, nested = "Lorem ipsum. " * 400_000, json.loads('{"a":' * 60 + "1" + "}" * 60)
    rows = [{"id": 1, "name": text}, {"id": 2, "name": nested}]
    loaded.write(f"data/crm/{DAY2}.jsonl", "\n".join(map(json.dumps, rows)))
    assert capped(loaded, "refresh", "--date", DAY2).stderr == ""
    assert text.strip() in map(str.strip, loaded.values())

    header = ",".join(["id", "name", *(f"c{n}" for n in range(1000))])
    sparse = "\n".join([header, *(f"{n},a{',' * 1000}" for n in range(4000)), *["," * 1001] * 50_000])
    file = loaded.write("sparse.csv.gz", gzip.compress(sparse.encode()))
    done = capped(loaded, "quadify", loaded.root / "mappings/crm.yaml", file)
    assert done.stdout.count("schema.org/name") == 4000, done.stderr
