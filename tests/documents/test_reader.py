"""Files as people save them give the clean result, or a fault that names the cause."""

import json
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gslbdns.documents import document, reader
from gslbdns.documents.reader import read_documents
from gslbdns.model.fault import FaultError

CLEAN = "name: café 🙂\nports:\n  - 53\n"
VALUE = {"name": "café 🙂", "ports": [53]}


def values(data):
    return [
        d.value for d in read_documents(data if isinstance(data, bytes) else data.encode(), "f")
    ]


def fault_of(data):
    with pytest.raises(FaultError) as refused:
        values(data)
    [fault] = refused.value.faults
    return str(fault)


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "  \n\n")),
        CLEAN.rstrip(),
        f"# about\n---\n---\n# nothing\n---\n{CLEAN}...\n---\n",
        f"%YAML 1.1\n---\n{CLEAN}",
        json.dumps(VALUE, separators=(",", ":")),
        "\t" + json.dumps(VALUE, indent="\t") + "\n\t\n",
        json.dumps(VALUE, indent=2).replace("\n", " \r\n").encode("utf-16"),
        f"# about\n---\n{json.dumps(VALUE)}\n---\n",
        '{"name": café 🙂, ports: [53,]}  # YAML, though it starts as JSON does',
    ],
)
def test_the_way_of_saving_does_not_matter(data):
    assert values(data) == [VALUE]


@pytest.mark.parametrize("end", ["\r\n", "\r", "\r\r\n"])
def test_a_wrapped_value_is_the_same_with_any_line_end(end):
    assert values(f"text: v=spf1 a{end}  -all{end}") == [{"text": "v=spf1 a -all"}]


def test_json_nested_near_the_interpreters_limit_is_a_fault():
    limit = sys.getrecursionlimit()
    for depth in range(limit - 150, limit):
        assert fault_of('{"a":{"b":' + "[" * depth + "]" * depth + "}}").startswith("f")


@pytest.mark.parametrize("data", ["", "\n", "# only this\n", "---\n", "\ufeff", "null"])
def test_nothing_is_no_document(data):
    assert values(data) == []


@pytest.mark.parametrize(
    "text",
    ["no", "on", "y", "010", "1e3", "0x1f", "1_000", "1.10", "12:30", ".inf", "2026-01-02", "::1"],
)
def test_a_spelling_that_would_be_lost_stays_text(text):
    assert values(f"{text}: {text}") == [{text: text}]


def test_json_numbers_are_typed_as_yamls_are():
    text = f"[1, -2, 0.5, 1e3, 1.10, 1e999, NaN, [[{'9' * 5000}]]]"
    assert values(text) == [[1, -2, 0.5, "1e3", "1.10", "1e999", "NaN", [["9" * 5000]]]]


def test_plain_spellings_are_typed_but_keys_never_are():
    text = "1: [1, -2, 0.5, true, False, ~, '1', !!str 2, !!int '3']"
    assert values(text) == [{"1": [1, -2, 0.5, True, False, None, "1", "2", 3]}]


def test_aliases_and_merges_work():
    text = "a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}\nc: *a\n"
    assert values(text) == [yaml.safe_load(text)]


def test_a_stream_of_json_objects_keeps_its_lines():
    documents = read_documents(b'{\n"a": 1\n}\n{"b": 2}\n', "f")
    assert [(d.value, d.line) for d in documents] == [({"a": 1}, 1), ({"b": 2}, 4)]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("a:\n\tb: 1\n", "f:2: the line is indented with a tab; indent with spaces"),
        ("é: é\na:\n  b: 1\n\tc: 2\n", "f:4: the line is indented with a tab"),
        ("a: 1\nb: 2\na: 3\n", "f:3: the key 'a' is given twice"),
        ('{"a": 1,\n"a": 2}', "f:2: the key 'a' is given twice"),
        (b"a: 1\nb: caf\xe9\n", "f:2: the byte 0xe9 is not UTF-8 text; save the file as UTF-8"),
        (b"\xef\xbb\xbfa: 1\n\xe9", "f:2: the byte 0xe9 is not UTF-8 text"),
        ("a: 1\nb: 2".encode("utf-16-le")[:-1], "f:2: the byte 0x32 is not UTF-16-LE text"),
        ("a: 1\n---\n\ufeffb: 2\nc: 3\n", "f:3: the line has a byte-order mark"),
        ("a: 1\n\ufeff---\nb: 2\n", "f:2: the line has a byte-order mark"),
        ('[[[[{"a": 1,\n"\\u0061": 2}]]]]', "f:2: the key 'a' is given twice"),
        ('a: 1\n---\n{"a": {"b": {"c": 1,\n"c": 2}}}', "f:4: the key 'c' is given twice"),
        ('[[[[\n"\\ud83d"]]]]', "f:2: a \\u escape is half of a surrogate pair"),
        ('{"a": 1,\n"\\ude00": 2}', "f:2: a \\u escape is half of a surrogate pair"),
        ('{"a": "\\ud83d\\ude00",\n"b": 1\n"c": 2}', "f:3: Expecting ',' delimiter: column 1"),
        ('{"a": 1}\n{"b": [', "f:2: Expecting value: column 8; the file may be cut off"),
        ('a: 1\nb: "x', "the file may be cut off"),
        ("a: 1\nb: \0\0", "f:2: the file holds the control character '\\x00'"),
        ("a: 1\nhost: *.example.com\n", "f:2: a value starts with *; put the name in quotes"),
        ("a: {{ .Values.a }}\n", "f:1: a key is not plain text; if this is a {{ template }}"),
        ("a: !Ref b\n", "f:1: the YAML tag '!Ref' is not supported"),
        ("a: &a [*a]\n", "f:1: the alias '*a' has no anchor before it"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n", "a merge conflict is left in the file"),
        ("a:\u00a01\nb: 2\n", "f:1: the line has a no-break space"),
        ("a:\n\u00a0\u00a0b: 2\n", "f:2: the line has a no-break space"),
        ('// about\n{"a": 1,\n"b": 2}', "f:1: the line has a // comment"),
        ("a: !%ed%a0%80 b", "a YAML tag has a %-escape"),
        ("a: [1,\n", "the file may be cut off"),
        ("a: 1\n b: 2\n", "f:2: mapping values are not allowed"),
    ],
)
def test_a_fault_names_line_and_cause(data, expected):
    assert expected in fault_of(data)


@pytest.mark.parametrize("opening", ["[", "{a: ", "- ", '{"a":'])
def test_deep_nesting_is_refused(opening):
    assert "nested more than 64 deep" in fault_of(opening * 1_000_000)


def test_json_may_nest_to_the_limit_and_no_further():
    assert values("[" * 64 + "]" * 64)
    assert "f:65: values are nested more than 64 deep" in fault_of("[\n" * 65 + "]" * 65)


def test_aliases_cannot_multiply_or_deepen_a_document():
    laughs = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    assert "aliases stand for more than" in fault_of("a0: &a0 x\n" + laughs)
    assert "aliases stand for more than" in fault_of(f"a: &a {'x' * 10**6}\nb: [{'*a,' * 100}]")
    chain = "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))
    assert "nested more than" in fault_of("a0: &a0 x\n" + chain)


def test_size_is_limited(monkeypatch):
    assert "larger than 64 MiB" in fault_of(bytes(reader.MAX_FILE_BYTES + 1))
    assert "more than 200,000 entries" in fault_of("[" + "1," * 10**6)
    monkeypatch.setattr(document, "MAX_ENTRIES", 2)
    for text in "{a: 1, b: 2, c: 3}", '{"a": 1, "b": 2, "c": 3}', "[[[[1, 2, 3]]]]":
        assert "entries" in fault_of(text)


@pytest.mark.parametrize(
    "text",
    ["--- [1]\n" * 6, "-\n" * 11, "- " * 11, "-\u2028" * 11, "? a\n" * 11, "{" + "a," * 10 + "}"],
)
def test_no_way_of_writing_values_escapes_the_count(monkeypatch, text):
    monkeypatch.setattr(reader, "MAX_SEPARATORS", 10)
    assert "more than 10 commas" in fault_of(text)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**15), 10**15) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=20), inner),
    max_leaves=10,
)


@given(json_values, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_json_reads_as_json(value, indent, ascii_only):
    document = {"value": value}
    assert values(json.dumps(document, indent=indent, ensure_ascii=ascii_only)) == [document]


@given(json_values, st.sampled_from([1, 2, 64]))
def test_json_has_the_lines_that_yaml_gives_it(value, depth):
    text = json.dumps({"value": value}, indent=2).replace("\\ud", "\\u0").replace("\x7f", "?")
    [as_json] = read_documents(f"\n{text}".encode(), "f", line_depth=depth)
    [as_yaml] = read_documents(f"#\n{text}".encode(), "f", line_depth=depth)
    assert as_json.is_json and not as_yaml.is_json
    assert as_json.lines == as_yaml.lines


@given(json_values)
def test_what_pyyaml_writes_reads_back(value):
    assert values(yaml.safe_dump({"value": value})) == [{"value": value}]
