import bz2
import gzip
import lzma
import subprocess
import sys
import unicodedata
import zipfile
from compression import zstd

import numpy as np
import openpyxl
import pandas as pd
import pytest
import pyxlsbwriter
import xlwt

import kgcomplete as kg
from kgcomplete.io import formats

TRIPLES = [
    ("aspirin", "treats", "pain"),
    ("007", "treats", "7"),
    ("NA", "treats", "null"),
    ("Zoë", "takes", "aspirin"),
    ("阿司匹林", "treats", "pain"),
]
ENTITIES = [
    ("aspirin", "Aspirin", 'Relieves pain, and "fever".'),
    ("007", "Compound seven", "Line one.\nLine two."),
    ("Zoë", "Zoë M", "A patient."),
]
CSV = "head,relation,tail\n" + "".join(",".join(row) + "\n" for row in TRIPLES)
TSV = "".join("\t".join(row) + "\n" for row in TRIPLES)


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def save_frame(frame, path):
    suffix, rows = path.suffixes[0], [list(frame.columns), *frame.to_numpy().tolist()]
    if suffix in (".xlsx", ".xlsm", ".ods"):
        frame.to_excel(path, index=False)
    elif suffix == ".xls":
        sheet = (book := xlwt.Workbook()).add_sheet("facts")
        for row, column in np.ndindex(len(rows), len(rows[0])):
            sheet.write(row, column, rows[row][column])
        book.save(path)
    elif suffix == ".xlsb":
        with pyxlsbwriter.XlsbWriter(str(path)) as writer:
            writer.add_sheet("facts")
            writer.write_sheet(rows)
    elif suffix in (".parquet", ".pq"):
        frame.astype("category").to_parquet(path)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        frame.to_json(path, orient="records", lines=suffix != ".json")
    else:
        frame.to_csv(path, sep="," if suffix == ".csv" else "\t", index=False)
    return path


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def texts(graph, ids):
    return list(graph.entities.loc[list(ids)].itertuples(name=None))


@pytest.mark.parametrize(
    "suffix",
    [
        *["tsv", "csv", "txt", "tab", "dat", "edgelist", "edges", "csv.gz", "tsv.zip"],
        *["xlsx", "xlsm", "xls", "xlsb", "ods", "parquet", "pq", "json", "jsonl", "ndjson"],
    ],
)
def test_every_table_format_gives_the_same_graph(tmp_path, suffix):
    triples = pd.DataFrame(TRIPLES, columns=["Subject", "Predicate", "Object"])
    entities = pd.DataFrame(ENTITIES, columns=["id", "label", "definition"])
    graph = kg.read_graph(
        save_frame(triples, tmp_path / f"t.{suffix}"),
        save_frame(entities, tmp_path / f"e.{suffix}"),
    )
    assert list(graph) == TRIPLES
    assert texts(graph, ["aspirin", "007", "Zoë"]) == ENTITIES
    assert list(graph.entities.index) == sorted({end for row in TRIPLES for end in row[::2]})
    assert list(graph.relations.index) == ["takes", "treats"]


@pytest.mark.parametrize(
    ("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_compressed_files_are_read_and_cut_ones_refused(save, suffix, codec):
    packed = codec.compress(TSV.encode())
    assert list(kg.read_graph(save(f"t.tsv.{suffix}", packed))) == TRIPLES
    with pytest.raises(ValueError, match="cannot be unpacked"):
        kg.read_graph(save(f"t.tsv.{suffix}", packed[:-12]))


def quote_all(text, separator):
    rows = (line.split(separator) for line in text.splitlines())
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


AS_PEOPLE_SAVE = {
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.tsv": TSV.replace("\n", "\r"),
    "capitals.CSV": CSV.replace("head,relation,tail", "HEAD ,Relation , Tail_ID"),
    "semicolons.csv": CSV.replace(",", ";"),
    "tabs.csv": CSV.replace(",", "\t"),
    "commas.txt": TSV.replace("\t", ","),
    "spaces.csv": CSV.replace(",", ", ").replace("pain", '"pain"'),
    "padded.tsv": TSV.replace("aspirin\t", " aspirin\xa0\t"),
    "nfd.csv": unicodedata.normalize("NFD", CSV),
    "title.csv": "Drug facts\n\n" + CSV,
    "sep.csv": "sep=;\n" + CSV.replace(",", ";"),
    "blank.tsv": "\n" + TSV.replace("null\n", "null\n\n  \n") + "\t\t\n\n",
    "trailing.tsv": TSV.replace("\n", "\t\n"),
    "extra.csv": CSV.replace("\n", ",x\n"),
    "quoted.csv": quote_all(CSV, ","),
    "quoted.tsv": quote_all(TSV, "\t"),
    "joined.csv": CSV.replace("null\n", "null\nhead,relation,tail\n"),
    "reversed.csv": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CSV.splitlines()),
    "comments.tsv": "# Drug facts\n#\n" + TSV.replace("null\n", "null\n# patients\n"),
    "single-spaces.txt": TSV.replace("\t", " "),
    "aligned.txt": "% drugs and people\n" + TSV.replace("\t", "   ").replace("Zoë", "  Zoë"),
    "half-usual.csv": CSV.replace("head,relation,tail", "source,interaction,target"),
}


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE)
def test_files_as_people_save_them_read_like_clean_ones(save, name):
    graph = kg.read_graph(save(name, AS_PEOPLE_SAVE[name]))
    assert list(graph) == TRIPLES
    assert (len(graph.entities), len(graph.relations)) == (8, 2)


@pytest.mark.parametrize(
    "rows",
    [
        [('"open', "r", "b"), ("c", "r", "d")],
        [("a", "r", '"open'), ('12"', "r", "d")],
        [('"Heroes"', "by", "Bowie"), ('"Weird Al" Y', "by", "x")],
        [("'=", "r", "'-'")],
        [("h", "r", "t"), ("t", "r", "u")],
        [("start", "next", "end"), ("end", "next", "done")],
    ],
)
def test_tsv_labels_stay_as_typed(save, rows):
    assert list(kg.read_graph(save("t.tsv", "\n".join(map("\t".join, rows))))) == rows


UNUSUAL_HEADER = CSV.replace("head,relation,tail", "drug,effect,disease")
REFUSED = {
    "empty.csv": ("", "empty"),
    "header.csv": ("head,relation,tail\n", "no triples"),
    "short.tsv": (TSV + "a\tb\n", "row 6 has 2 cells, not 3"),
    "comma.csv": (CSV + "a,b,pain, chronic\n", "row 7 has 4 cells, not 3"),
    "gap.csv": (CSV + "\na,,b\n", "row 8 has no relation"),
    "unclosed.csv": (CSV + 'a,r,"b\nc,r,d\n', "Line 7 has a quote"),
    "one.tsv": ("a\nb\n", "Expected the columns"),
    "kind.csv": ("source,target,kind\na,b,r\n", "no column for the relation"),
    "twice.csv": ("head,relation,tail,tail\na,r,b,c\n", "Two columns are named 'tail'"),
    "label.csv": ("head,relation,tail,label\na,r,b,maybe\n", "Row 2 has a label"),
    "unusual.csv": (UNUSUAL_HEADER, "header or a triple"),
    "late.csv": ("a,r,b\n" + CSV, "row 1 above it"),
    "latin.csv": ("a,r,b\nZoë,r,b\n".encode("cp1252"), "Line 2 is not utf-8"),
    "wide.tsv": (TSV.encode("utf-16"), "not utf-8"),
    "text.xlsx": (CSV, "not a workbook"),
    "text.parquet": (CSV, "not a Parquet file"),
    "graph.docx": ("{}", "suffix .docx"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_file_and_the_cause(save, name):
    content, cause = REFUSED[name]
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        kg.read_graph(save(name, content))


def test_columns_by_name_and_by_position(save):
    path = save("t.csv", UNUSUAL_HEADER)
    assert list(kg.read_graph(path, columns=["drug", "effect", "disease"])) == TRIPLES
    assert next(iter(kg.read_graph(path, columns=[2, 1, 0]))) == ("disease", "effect", "drug")
    edges = save("e.csv", "source,target,kind\na,b,r\n")
    assert list(kg.read_graph(edges, columns={"relation": "kind"})) == [("a", "r", "b")]
    with pytest.raises(ValueError, match="no column 'illness'"):
        kg.read_graph(path, columns=["drug", "effect", "illness"])
    with pytest.raises(ValueError, match="as a list"):
        kg.read_graph(path, columns="drug,effect,disease")


def test_a_named_encoding(save):
    assert list(kg.read_graph(save("t.csv", CSV.encode("gb18030")), encoding="gb18030")) == TRIPLES


def test_labels_and_several_files(save):
    decisions = save("d.csv", "head,relation,tail,label\nx,treats,pain,TRUE\ny,cures,pain,false\n")
    graph = kg.read_graph([save("t.tsv", TSV), decisions])
    assert [row[:3] for row in graph] == [*TRIPLES, ("x", "treats", "pain"), ("y", "cures", "pain")]
    assert graph.labels.tolist() == [True] * 6 + [False]
    assert list(kg.read_graph(save("e.csv", "source,target,label\na,b,r\n"))) == [("a", "r", "b")]


def test_two_spellings_of_a_relation_stay_apart_with_a_warning(save):
    with pytest.warns(UserWarning, match="'Treats' and 'treats'"):
        graph = kg.read_graph(save("t.tsv", TSV + "a\tTreats\tb\n"))
    assert len(graph.relations) == 3


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("pain\tIt hurts.\n", ("pain", "It hurts.")),
        ("pain\tPain\tIt hurts.\n" * 2, ("Pain", "It hurts.")),
        ("name\tdescription\npain\tIt hurts.\n", ("pain", "It hurts.")),
        ("symptom\tdescription\npain\tIt hurts.\n", ("pain", "It hurts.")),
        ("Notes\ntext\tid\tyear\nIt hurts.\tpain\t1\n", ("pain", "It hurts.")),
        ("id\tabout\npain\tIt hurts.\n", ("pain", "It hurts.")),
        ('pain\t"It\r\nhurts."\r\n', ("pain", "It\nhurts.")),
        ("pain\t" + "ow " * 500_000 + "ow\n\n \n", ("pain", "ow " * 500_000 + "ow")),
    ],
    ids=range(8),
)
def test_layouts_of_descriptions(save, content, expected):
    graph = kg.read_graph(save("t.tsv", TSV), save("e.tsv", content))
    assert tuple(graph.entities.loc["pain"]) == expected
    assert len(graph.entities) == 8


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Q1\tIt hurts.\n", "None of its ids occurs in the triples. It has \\['Q1'\\]"),
        ("pain\tIt hurts.\npain\tIt aches.\n", "row 2 gives the id 'pain'"),
        ("Report\t\npain\tIt hurts.\n", "If it is a title"),
        ("thing\tabout\npain\ta\n7\tb\nNA\tc\n", "If it is a header"),
        ("id\tname\tbio\npain\tPain\tIt hurts a lot at night.\n", "'bio' holds sentences"),
    ],
)
def test_doubtful_descriptions_are_refused(save, content, cause):
    with pytest.raises(ValueError, match=f"e.tsv: .*{cause}"):
        kg.read_graph(save("t.tsv", TSV), save("e.tsv", content))


def test_descriptions_alone_from_a_dict_and_for_relations(save):
    alone = kg.read_graph(None, save("e.tsv", "new\tA newcomer.\n"))
    assert (len(alone), texts(alone, ["new"])) == (0, [("new", "new", "A newcomer.")])
    graph = kg.read_graph(
        save("t.tsv", TSV), {7: "Seven."}, relations=save("r.tsv", "takes\tis on")
    )
    assert graph.entities.loc["7", "description"] == "Seven."
    assert graph.relations["name"].tolist() == ["is on", "treats"]


def test_a_workbook_with_notes_triples_and_entities(tmp_path):
    path = save_workbook(
        tmp_path / "graph.xlsx",
        notes=[["Read me"]],
        facts=[[], [None, "Facts"], [None, "from", "type", "to"], [None, 2010, "before", 2011.0]],
        things=[["id", "description"], [2010, "A year."]],
    )
    graph = kg.read_graph(path, path)
    assert list(graph) == [("2010", "before", "2011")]
    assert graph.entities.loc["2010", "description"] == "A year."


def test_doubtful_workbooks_are_refused(tmp_path):
    header = ["head", "relation", "tail"]
    path = save_workbook(
        tmp_path / "t.xlsx", one=[header, ["a", "r", "b"]], two=[header, ["a", "r", "#N/A"]]
    )
    assert list(kg.read_graph(path, sheet="one")) == [("a", "r", "b")]
    for sheet, cause in [(None, "'one', 'two'"), ("two", "row 2 .*#N/A"), ("x", "no sheet 'x'")]:
        with pytest.raises(ValueError, match=cause):
            kg.read_graph(path, sheet=sheet)


@pytest.mark.parametrize("rows", [[], [("a", "r", "b")]])
def test_a_stray_far_cell_is_refused(tmp_path, rows):
    book = openpyxl.load_workbook(save_workbook(tmp_path / "t.xlsx", facts=rows))
    book.active["XFD1048576"] = "oops"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="cells"):
        kg.read_graph(tmp_path / "t.xlsx")


def test_parquet_numbers_are_text_and_gaps_are_refused(tmp_path):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"head": [1], "relation": [2.0], "tail": [3], "label": [False]}).to_parquet(path)
    assert list(kg.read_graph(path)) == [("1", "2", "3", False)]
    pd.DataFrame({"head": [1, None], "relation": "r", "tail": "b"}).to_parquet(path)
    with pytest.raises(ValueError, match="row 2 has no head"):
        kg.read_graph(path)


def test_a_parquet_id_stored_as_a_float_keeps_its_digits(tmp_path):
    frame = pd.DataFrame({"head": [9780306406157.0, 0.5], "relation": "cites", "tail": "b"})
    frame.to_parquet(tmp_path / "t.parquet")
    assert kg.read_graph(tmp_path / "t.parquet").triples["head"].tolist() == [
        "9780306406157",
        "0.5",
    ]


def test_neo4j_id_spaces_keep_equal_ids_apart(save):
    people = save("p.csv", "personId:ID(Person),name:string,:LABEL\n1,Ann,Actor;Person\n")
    films = save("f.csv", ":ID(Film),title,year:int,description\n1,Up,2009,A flying house.\n")
    roles = save("r.csv", ":START_ID(Person),label,:END_ID(Film),:TYPE\n1,lead,1,ACTED_IN\n")
    graph = kg.read_graph(roles, [people, films])
    assert list(graph) == [("Person:1", "ACTED_IN", "Film:1")]
    assert graph.entities.to_numpy().tolist() == [["Up", "A flying house."], ["Ann", ""]]


def test_size_limit_and_archives(save, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.tsv", TSV)
        archive.writestr("b.tsv", TSV)
    with pytest.raises(ValueError, match="holds 2 files"):
        kg.read_graph(tmp_path / "two.zip")
    monkeypatch.setitem(formats.SIZE_LIMITS, ".tsv", 1000)
    for path in save("t.tsv", TSV * 99), save("t.tsv.gz", gzip.compress(TSV.encode() * 99)):
        with pytest.raises(ValueError, match="larger than the limit"):
            kg.read_graph(path)


def test_splits_share_their_tables(save, tmp_path):
    save("train.tsv", TSV)
    save("dev.txt", "a\ttreats\tb\n")
    with pytest.raises(FileNotFoundError, match="no test file"):
        kg.read_splits(tmp_path)
    save("test.csv", "head,relation,tail\nc,treats,d\n")
    save("test_negatives.tsv", "d\ttreats\tc\n")
    save("entities.tsv", "c\tSea\tWater.\n")
    save("relations.tsv", "treats\tis a remedy for\tRelieves.\n")
    splits = kg.read_splits(tmp_path)
    assert set(splits) == {"train", "valid", "test", "test_labelled"}
    assert (list(splits.train), list(splits.valid)) == (TRIPLES, [("a", "treats", "b")])
    assert list(splits.test) == [("c", "treats", "d")]
    assert list(splits.test_labelled) == [("c", "treats", "d", True), ("d", "treats", "c", False)]
    assert splits.train.entities is splits.test_labelled.entities
    assert texts(splits.train, "c") == [("c", "Sea", "Water.")]
    assert splits.valid.relations.loc["treats"].tolist() == ["is a remedy for", "Relieves."]


def test_reading_imports_no_heavy_library(save):
    code = "import sys, kgcomplete as kg; kg.inspect_graph(kg.read_graph(sys.argv[1]))\n"
    code += "sys.exit(str({'torch', 'sklearn'} & set(sys.modules) or '') or None)"
    subprocess.run([sys.executable, "-c", code, save("t.tsv", TSV)], check=True)
