import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgcomplete as kg


def clean(description, name=None, **parameters):
    graph = kg.KnowledgeGraph([], descriptions={"q1": description}, names={"q1": name})
    return kg.DescriptionCleaner(**parameters).fit_transform(graph).features["text"][0]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ('"A cafÃ©.\\nIt is \\"small\\"."@en', 'A café. It is "small".'),
        ("A cafÃ©\\nin Paris@en", "A café in Paris"),
        ("A café @en in Paris", "A café in Paris"),
        ('"Un café"@fr-CA', "Un café"),
        ('"Known as "Ike" to all"@en', 'Known as "Ike" to all'),
        ('"42"^^<http://www.w3.org/2001/XMLSchema#integer>', "42"),
        ('"Known as ""Ike"""', 'Known as "Ike"'),
        ("caf\\u00e9 \\ud83d\\ude00", "café 😀"),
        (
            "<p>H<sub>2</sub>O</p><p>is&nbsp;wet &amp; <a href='x'>clear</a></p>",
            "H2O is wet & clear",
        ),
        ("one<br/>two<!-- note --><script>alert(1)</script><style>p {}</style>", "one two"),
        ("&lt;b&gt;bold&lt;/b&gt;", "bold"),
        ("\ufeffa\x00b\x07\tc\r\n\u200bd e\\ud800", "ab c d e"),
        ("åŒ—äº¬", "北京"),
    ],
)
def test_repairs(raw, expected):
    assert clean(raw) == expected


@pytest.mark.parametrize(
    "text",
    [
        "a<b and c>d",
        "List<String> holds strings",
        "The <script> element holds code",
        '"Help!" is a song from "Help!"',
        "Write to ann@en.example or bob@example.org",
        "The angle \\theta and the frequency \\nu, as in \\sin",
        "It is in C:\\temp\\new",
        "AT&T and R&D, at a?b=1&copy=2",
        "北京，是中国的首都（直辖市）。",
        "São Paulo, Åland and Ελλάδα",
        "NA",
    ],
)
def test_correct_text_is_left_alone(text):
    assert clean(text) == text


@pytest.mark.parametrize("nothing", ["", None, float("nan"), " \n", '""@en', "<p></p>", "\\n"])
def test_falls_back_to_the_name_and_then_the_id(nothing):
    assert clean(nothing, name="CafÃ©") == "Café"
    assert clean(nothing, name=nothing) == "q1"


def test_name_comes_first_once():
    assert clean('"a small restaurant"@en', name='"CafÃ©"@en') == "Café: a small restaurant"
    assert clean("<b>CafÃ©</b> is a word", name="Café") == "Café is a word"


def test_long_text_is_cut_at_a_word():
    text = clean('"' + "word " * 100_000 + '"@en')
    assert text == " ".join(["word"] * 1000)
    assert clean("字" * 100, max_characters=10) == "字" * 10


def test_cleans_the_text_of_an_earlier_step():
    graph = kg.KnowledgeGraph([("a", "r", "b")], names={"a": "Ann", "b": "Bob"})
    graph = graph.with_feature("text", graph.texts([0, 1]) + "<br>!")
    cleaned = kg.DescriptionCleaner().fit_transform(graph)
    assert cleaned.features["text"].tolist() == ["Ann !", "Bob !"]


PIECES = ['"', "\\n", "@en", "<b>", "</p>", "&amp;", "&#1;", "Ã©", "\x00", "\x9d", " ", "a", "字"]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), st.integers(1, 40))
def test_result_is_short_printable_and_never_empty(raw, length):
    text = clean(raw, max_characters=length)
    assert 0 < len(text) <= length
    assert text == " ".join(text.split())
    assert not {unicodedata.category(character) for character in text} & {"Cc", "Cs"}
