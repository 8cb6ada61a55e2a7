"""Explains a syntax error by its likely cause, such as a tab or a merge conflict."""

import re
from json import JSONDecodeError

import yaml

from gslbdns.documents.fields import quote
from gslbdns.model.fault import Fault

NO_BREAK_SPACE = "the line has a no-break space", "type an ordinary space"
_JSON_CAUSES = (
    (re.compile(r"(^|[,{\[])\s*(//|/\*)"), "the line has a // comment", "remove it, or use #"),
)
_CAUSES = (
    *_JSON_CAUSES,
    (re.compile(r"^[ -]*\t"), "the line is indented with a tab", "indent with spaces"),
    (re.compile(r"^(<{7}|={7}|>{7})"), "a merge conflict is left in the file", "resolve it"),
    (re.compile(r"^\s*```"), "a Markdown fence is left in the file", "remove the line"),
    (re.compile("\u00a0"), *NO_BREAK_SPACE),
    (re.compile("\ufeff"), "the line has a byte-order mark", "remove it"),
    (re.compile("[\u201c\u201d]"), "the line has curly quotes", "type straight quotes"),
    (re.compile(r"\{\{"), "the line holds a template", "render the template first"),
    (re.compile(r"(: |- |\[)\*\."), "a value starts with *", "put the name in quotes"),
)


def syntax_fault(
    error: yaml.YAMLError,
    json_error: JSONDecodeError | None,
    text: str,
    place: str,
    first_line: int,
) -> Fault:
    if isinstance(error, yaml.reader.ReaderError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = first_line + (text.count("\n", 0, found.start()) if found else 0)
        problem = f"the file holds the control character {quote(found[0] if found else '')}"
        return Fault(f"{place}:{line}", problem, "remove it, and save the file as UTF-8 text")
    assert isinstance(error, yaml.MarkedYAMLError) and error.problem_mark
    mark, context_mark = error.problem_mark, error.context_mark
    row, column = mark.line, mark.column
    problem = f"{error.problem} at column {column + 1}"
    if error.context and context_mark:
        problem += f", {error.context} that starts on line {first_line + context_mark.line}"
    # libyaml rejects some valid JSON, so report the error of the parser that read further.
    if json_error and (json_error.lineno, json_error.colno) > (row + 1, column + 1):
        row, column, context_mark = json_error.lineno - 1, json_error.colno - 1, None
        problem = f"{json_error.msg}: column {column + 1}"
    lines = text.split("\n", row + 1)
    causes = _JSON_CAUSES if re.match(r"\s*(\[|\{(?!\{))", text) else _CAUSES
    # libyaml often notices a bad line only when it reaches the next one.
    for number in row, context_mark.line if context_mark else row, max(row - 1, 0):
        for pattern, cause, remedy in causes:
            if number < len(lines) and pattern.search(lines[number][:1000].partition("#")[0]):
                return Fault(f"{place}:{first_line + number}", cause, remedy)
    here = f"{place}:{first_line + row}"
    if not "".join(lines[row:])[column:].strip():
        return Fault(here, problem, "the file may be cut off: finish it, or close what is open")
    return Fault(here, problem, "check the indentation, colons, commas and quotes there")
