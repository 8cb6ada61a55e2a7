"""A List that is read item by item gives what it gives when read whole."""

import json

import pytest
import yaml

from gslbdns.documents.reader import Reader
from gslbdns.kube.directory import parsing
from gslbdns.kube.directory.parsing import FileParser
from gslbdns.model.fault import FaultError
from tests.lab.objects import service

HEAD = "apiVersion: v1\nkind: ServiceList\n"
A, B = "- metadata: {name: a}\n", "- metadata: {name: b}\n"
WRITERS = {
    "json": json.dumps,
    "indented json": lambda value: json.dumps(value, indent=4),
    "yaml": yaml.safe_dump,
}


def listing(*items):
    return {"apiVersion": "v1", "items": list(items), "kind": "List", "metadata": {}}


def outcome(text):
    try:
        return FileParser("f", frozenset()).parse(text.encode())
    except FaultError as error:
        return error.faults


@pytest.mark.parametrize(
    "text",
    [
        *(write(listing(service("a"), {}, None, 7, service("é"))) for write in WRITERS.values()),
        json.dumps(listing(listing(service("a")), service("b"))),
        json.dumps({"metadata": {}, "kind": "List", "items": [{}, service("a")]}),
        '{"kind": "List", "items": [{"a": 1,\n"a": 2}]}',
        f"{HEAD}items:\n{A}# between\n\n{B}metadata: {{}}\n---\n{HEAD}items:\n  {A}  {B}",
        f"{HEAD}items:\n- &a {{metadata: {{name: a}}}}\n- *a\n",
        f'{HEAD}items:\n- metadata: {{name: a}}\n  note: "x\n{B}  "\n',
        f'{HEAD}note: "\nitems:\n{A}x"\nitems: []\n',
        f"{HEAD}items:\n- metadata: {{name: a}}\n  note: |+\n    x\n\n{B}",
        f"{HEAD}items:\n{A}-\n  metadata: {{name: c}}\n{B}",
        f"{HEAD}items:\n  {A}{B}",
        f"{HEAD}items:\n{A}\tx: 1\n{B}",
        f"{HEAD}items:\n{A}- metadata: {{name: ",
        f"{HEAD}items:\n{A}items:\n{B}",
        f"apiVersion: v1\nkind: Listing\nmetadata: {{name: x}}\nitems:\n{A}",
    ],
)
def test_cutting_changes_no_object_line_or_fault(monkeypatch, text):
    cut = outcome(text)
    monkeypatch.setattr(parsing, "cut_list", lambda _: None)
    assert cut == outcome(text)


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_an_edit_reads_only_its_item(monkeypatch, write):
    parser, items = FileParser("f", frozenset()), [service(f"s{n}") for n in range(20)]
    parser.parse(write(listing(*items)).encode())
    items[7] = service("edited", addresses=["192.0.2.1"])
    text, read, documents = write(listing(*items)), [], Reader.documents
    expected = outcome(text)
    monkeypatch.setattr(Reader, "documents", lambda *a: read.append(a[1]) or documents(*a))
    assert parser.parse(text.encode()) == expected
    assert "".join(read).count("Service") == 1
