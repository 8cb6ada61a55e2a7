"""Reads a YAML or JSON file into plain data, within limits."""

import re
from collections.abc import Iterator
from itertools import islice
from json import JSONDecodeError
from typing import NoReturn

import yaml

from gslbdns.documents.document import Document
from gslbdns.documents.encoding import decode
from gslbdns.documents.json_reader import JsonReader
from gslbdns.documents.syntax import syntax_fault
from gslbdns.documents.yaml_reader import YamlReader
from gslbdns.model.fault import Fault, FaultError

MAX_FILE_BYTES = 64 * 2**20
MAX_DOCUMENTS = 200_000
MAX_LINES = 5_000_000
MAX_SEPARATORS = 5_000_000
"""Bounds the values in one file: each needs a separator, and those can be counted unparsed."""

_SEPARATORS = (*",:?[{", *(f"-{gap}" for gap in " \t\n\x85\u2028\u2029"))
_LINE_END = re.compile("\r\r\n|\r\n?")
_DOCUMENT_START = re.compile(r"\n(?=---\s)")
_BEFORE_JSON = re.compile(r"(---\s)?\s*+(?=[\[{])")


def read_documents(data: bytes, place: str, *, line_depth: int = 2) -> list[Document]:
    """The non-empty documents, with line numbers for fields nested up to `line_depth` deep."""
    reader = DocumentReader(place, line_depth)
    return [each for text, line in reader.split(data) for each in reader.documents(text, line)]


class DocumentReader:
    """Reads one file in parts, so that a caller can skip the parts that it has already parsed."""

    def __init__(self, place: str, line_depth: int = 2) -> None:
        self._place = place
        self._line_depth = line_depth
        self._yaml = YamlReader(place, line_depth)
        self._json_documents_left = MAX_DOCUMENTS

    def split(self, data: bytes) -> Iterator[tuple[str, int]]:
        """Split at `---` lines (YAML 1.2, 9.1.4). Yields each part and its first line number."""
        if len(data) > MAX_FILE_BYTES:
            self._refuse(f"is larger than {MAX_FILE_BYTES // 2**20} MiB")
        text = _LINE_END.sub("\n", decode(data, self._place))
        if text.count("\n") > MAX_LINES:
            self._refuse(f"has more than {MAX_LINES:,} lines")
        if sum(map(text.count, _SEPARATORS)) > MAX_SEPARATORS:
            self._refuse(f"has more than {MAX_SEPARATORS:,} commas, colons, dashes and brackets")
        if text.count("\n---") > MAX_DOCUMENTS:
            self._refuse(f"has more than {MAX_DOCUMENTS:,} documents")
        start, line = 0, 1
        if not text.startswith("%") and "\n%" not in text:  # A %directive needs the next part.
            for boundary in _DOCUMENT_START.finditer(text):
                yield text[start : boundary.end()], line
                start, line = boundary.end(), line + text.count("\n", start, boundary.end())
        yield text[start:], line

    def documents(self, text: str, line: int) -> Iterator[Document]:
        """The documents in one part. Text that fails as JSON is tried as YAML's flow style."""
        json_error = None
        if before := _BEFORE_JSON.match(text):
            stream = JsonReader(text, self._place, line, self._line_depth).documents(before.end())
            try:
                documents = list(islice(stream, self._json_documents_left + 1))
            except JSONDecodeError as error:
                json_error = error
            else:
                self._json_documents_left -= len(documents)
                if self._json_documents_left < 0:
                    self._refuse(f"has more than {MAX_DOCUMENTS:,} documents")
                yield from documents
                return
        try:
            yield from self._yaml.documents(text, line)
        except yaml.YAMLError as error:
            raise FaultError(syntax_fault(error, json_error, text, self._place, line)) from None

    def _refuse(self, excess: str) -> NoReturn:
        raise FaultError(Fault(self._place, f"the file {excess}", "split it into several files"))
