"""docs/reference/configuration.md and the sample stay true to the code."""

import re
from pathlib import Path

import msgspec
import yaml
from msgspec import inspect

from gslbdns.config.reader import parse_config, read_config
from gslbdns.config.schema import Config
from gslbdns.documents.typed import convert
from tests.lab.programs import ROOT

PAGE = (ROOT / "docs/reference/configuration.md").read_text()
DEFAULTS = dict(re.findall(r"^\| `([\w.\[\]]+)` \|([^|]*)\|", PAGE, re.MULTILINE))


def section_in(info):
    """The struct that a field holds, if any, and what its keys are joined to the field's with."""
    match info:
        case inspect.StructType():
            return info.cls, "."
        case inspect.UnionType():
            return section_in(info.types[0])
        case inspect.VarTupleType(item_type=inspect.StructType() as item):
            return item.cls, "[]."
    return None


def leaves(struct=Config, prefix=""):
    for field in msgspec.structs.fields(struct):
        if section := section_in(inspect.type_info(field.type)):
            yield from leaves(section[0], prefix + field.encode_name + section[1])
        else:
            yield prefix + field.encode_name, field


def test_every_key_is_listed_and_no_other():
    assert set(DEFAULTS) == {key for key, _ in leaves()}


def test_the_listed_defaults_are_the_real_ones():
    for key, field in leaves():
        listed = DEFAULTS[key].strip()
        if listed.startswith("`"):
            assert convert(yaml.safe_load(listed.strip("`")), field.type, key) == field.default, key
        else:
            assert (listed == "required") == field.required, key
            assert field.default in (None, (), "", msgspec.NODEFAULT), key


def test_the_examples_load():
    [example] = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    assert parse_config(example.encode(), Path("gslbdns.yaml")).cluster == "eu"
    assert read_config(ROOT / "config/samples/gslbdns.yaml").peers == ("us",)
