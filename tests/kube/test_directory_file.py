"""Which objects count while a file may be half written, in virtual time."""

import json

import pytest
import yaml

from gslbdns.aio.file_watcher import OPEN_SECONDS
from gslbdns.documents.reader import MAX_DOCUMENTS, DocumentReader
from gslbdns.kube.directory.file import QUIET_SECONDS, FileContent, ManifestFile
from gslbdns.kube.directory.parsing import FileParser


def slice_of(name, *ready):
    return {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "namespace": "shop", "labels": {"service-name": name}},
        "addressType": "IPv4",
        "endpoints": [
            {"addresses": [f"10.0.0.1{n}"], "conditions": {"ready": each}}
            for n, each in enumerate(ready)
        ],
    }


def saved(*objects, sort_keys=False):
    return yaml.safe_dump_all(objects, sort_keys=sort_keys).encode()


class File(ManifestFile):
    def __init__(self, data):
        super().__init__("f.yaml", FileParser("f.yaml", frozenset()), unknown=True)
        self.holds(data, 0)

    def holds(self, data, at, *, inode=1, writer=None):
        self.read(FileContent(data, (inode, len(data), at, at), writer), 100 + at)
        return self.current

    @property
    def current(self):
        assert all(key.namespace == "shop" for key in self.objects)
        return {key.name: found.object() for key, found in self.objects.items()}


A, B = slice_of("a", True, False), slice_of("b", False, True)


@pytest.mark.parametrize("sort_keys", [False, True])
def test_no_truncation_of_a_file_changes_its_objects(sort_keys):
    whole = saved(A, B, sort_keys=sort_keys)
    for length in range(len(whole)):
        assert File(whole).holds(whole[:length], 1) == {"a": A, "b": B}, whole[:length]


def test_a_slow_appender_never_causes_a_deletion():
    whole = saved(A, B)
    file = File(whole)
    for length in range(len(whole) + 1):
        assert file.holds(whole[:length], 1 + length) == {"a": A, "b": B}, whole[:length]


@pytest.mark.parametrize(
    "edited",
    [slice_of("b", False, False), slice_of("b"), slice_of("b", False, True, True)],
    ids=["unready", "no endpoints", "one more"],
)
def test_an_ordinary_edit_counts_at_once(edited):
    assert File(saved(A, B)).holds(saved(A, edited), 1) == {"a": A, "b": edited}


def test_a_shorter_last_object_counts_once_it_lasts_or_is_renamed_in():
    short = slice_of("b", False)
    file = File(saved(A, B))
    assert file.holds(saved(A, short), 1)["b"] == B
    assert file.holds(saved(A, short), file.due - 100)["b"] == short
    assert File(saved(A, B)).holds(saved(A, short), 1, inode=2, writer=False)["b"] == short


def test_json_that_parses_is_whole():
    short = slice_of("b", False)
    before, after = (json.dumps([A, last]).encode() for last in (B, short))
    assert File(before).holds(after, 1) == {"a": A, "b": short}


def test_an_edit_parses_only_its_document(monkeypatch):
    file, read, documents = File(saved(A, B)), [], DocumentReader.documents
    monkeypatch.setattr(DocumentReader, "documents", lambda *a: read.append(a[1]) or documents(*a))
    edited = slice_of("a", False, False)
    assert file.holds(saved(edited, B), 1) == {"a": edited, "b": B}
    assert read == [saved(edited).decode()]


def test_a_document_that_is_no_object_does_not_block_a_deletion():
    preamble = {"Pulled": "charts.example/shop:1.0"}
    file = File(saved(preamble, A, B))
    file.holds(saved(preamble, A), 1)
    assert file.holds(saved(preamble, A), 1 + QUIET_SECONDS) == {"a": A}
    assert file.faults


def test_while_a_writer_has_the_file_open_all_but_the_last_object_count_after_a_wait():
    file, a, b = File(saved(A, B)), slice_of("a", False, False), slice_of("b", True, True)
    assert file.holds(saved(a, b), 1, writer=True) == {"a": A, "b": B}
    for at in 1 + QUIET_SECONDS, 10:
        assert file.holds(saved(a, b), at, writer=True) == {"a": a, "b": B}
    assert file.holds(saved(a, b), 11, writer=False) == {"a": a, "b": b}


def test_steady_edits_do_not_put_off_a_deletion():
    file = File(saved(A, B))
    for step in range(5):
        edited = slice_of("a", True, step % 2 == 0)
        assert file.holds(saved(edited), 1 + step * QUIET_SECONDS / 4)["a"] == edited
    assert list(file.current) == ["a"]


def test_truncation_followed_by_breakage_deletes_nothing():
    file = File(saved(A))
    file.holds(b"", 1)
    file.holds(b"a: [", 1.1)
    assert file.holds(b"a: [", 100) == {"a": A} and file.due is None


def test_a_file_that_is_never_closed_is_read_in_the_end():
    file = File(saved(A, B))
    assert "b" in file.holds(saved(A), 1, writer=True)
    assert "b" in file.holds(saved(A), OPEN_SECONDS, writer=True)
    file.holds(saved(A), OPEN_SECONDS + 2, writer=True)
    assert "b" not in file.holds(saved(A), OPEN_SECONDS + 3, writer=True)


def test_a_file_stays_unknown_while_it_is_being_mended():
    file = File(b"a: [")
    file.holds(b"", 1)
    assert file.unknown
    file.vanished(101.1)
    assert file.unknown
    file.vanished(102)
    assert not file.unknown
    assert not File(b"# nothing yet\n").unknown


def test_too_many_documents_are_refused():
    [fault] = File(b"\n---" * (MAX_DOCUMENTS + 1)).faults
    assert "more than 200,000 documents" in fault.problem
