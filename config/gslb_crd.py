"""Writes the Gslb CRD from the spec that the code reads: python config/gslb_crd.py

| In the spec's types                  | In the schema                 |
|--------------------------------------|-------------------------------|
| A field's type and `Meta` bounds     | `type`, `enum` and the bounds |
| A field's docstring                  | `description`                 |
| A default that is not empty or zero  | `default`                     |
| `openapi()`, `cel()` and `cel_rules` | Their keywords and rules      |

The rest of the CRD, such as its status, is in gslb_crd.template.yaml.
"""

import ast
import inspect
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import yaml
from msgspec import Meta, Struct
from msgspec.structs import fields

from gslbdns.claims.spec import STRATEGY_PARTS, GslbSpec, Strategy
from gslbdns.claims.strategy import TYPED_FIELDS
from gslbdns.documents.openapi import cel
from gslbdns.policy.chain import PRESETS, STEPS

Schema = dict[str, Any]

TEMPLATE = Path(__file__).with_name("gslb_crd.template.yaml")
CRD = Path(__file__).with_name("crds") / "core.gslbdns.io_gslbs.yaml"
HEADER = "# Written by config/gslb_crd.py from gslbdns/claims/spec.py. Do not edit.\n"

SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number"}
LENGTHS = {"string": "Length", "array": "Items", "object": "Properties"}
UNSET = {
    "array": "size({0}) == 0",
    "object": "size({0}) == 0",
    "string": "{0} == ''",
    "boolean": "!{0}",
    "integer": "{0} == 0",
    "number": "{0} == 0.0",
}
"""For each type, the CEL for a value that the reader cannot tell from an absent one."""


def render() -> str:
    crd = yaml.safe_load(TEMPLATE.read_bytes())
    [version] = crd["spec"]["versions"]
    version["schema"]["openAPIV3Schema"]["properties"]["spec"] |= schema_of(GslbSpec)
    return HEADER + yaml.dump(crd, Dumper=_NoAliases, sort_keys=False, width=1000)


def schema_of(hint: Any) -> Schema:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return reduce(_constrained, arguments[1:], schema_of(arguments[0]))
    if origin in (Union, UnionType):
        [only] = (each for each in arguments if each is not NoneType)
        return schema_of(only)
    if origin is Literal:
        return {"type": "string", "enum": list(arguments)}
    if origin is tuple:
        return {"type": "array", "items": schema_of(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": schema_of(arguments[1])}
    if hint in SCALARS:
        return {"type": SCALARS[hint]}
    if hint is Strategy:
        return _strategy()
    return reduce(_constrained, getattr(hint, "cel_rules", ()), _object(hint))


def _object(*structs: type[Struct]) -> Schema:
    properties, required = {}, []
    for struct in structs:
        descriptions = dict(_descriptions(struct))
        for each in fields(struct):
            schema = schema_of(each.type)
            if each.name in descriptions:
                schema = {"description": descriptions[each.name]} | schema
            if each.required:
                required.append(each.encode_name)
            elif isinstance(default := each.default, str | int | float) and default:
                whole = isinstance(default, float) and default.is_integer()
                schema["default"] = int(default) if whole else default
            properties[each.encode_name] = schema
    return {
        "type": "object",
        **({"required": required} if required else {}),
        "properties": properties,
    }


def _descriptions(struct: type[Struct]) -> Iterator[tuple[str, str]]:
    """Python keeps no docstrings of fields, so they are read from the source."""
    for cls in reversed(struct.__mro__[: struct.__mro__.index(Struct)]):
        [definition] = ast.parse(inspect.getsource(cls)).body
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                    yield name, " ".join(text.split())


def _constrained(schema: Schema, meta: Meta) -> Schema:
    if any(each is not None for each in (meta.gt, meta.lt, meta.multiple_of)):
        raise NotImplementedError(f"{meta} cannot be written to the CRD; use ge and le")
    length = LENGTHS.get(schema["type"])
    bounds = {
        "minimum": meta.ge,
        "maximum": meta.le,
        f"min{length}": meta.min_length,
        f"max{length}": meta.max_length,
        "pattern": meta.pattern,
    }
    schema = schema | {key: value for key, value in bounds.items() if value is not None}
    if meta.ge is not None and 0 < meta.ge < 1:
        # The API server holds a whole number to the minimum's whole part, so 0 would pass.
        schema = _constrained(schema, cel("self > 0.0", f"give at least {meta.ge}"))
    return _merged(schema, meta.extra_json_schema or {})


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) else new


def _strategy() -> Schema:
    """The API server's side of `claims.strategy.contradictions`."""
    schema = _object(*STRATEGY_PARTS)
    for each, types in TYPED_FIELDS:
        if len(types) < len(PRESETS):
            name, written = each.encode_name, schema["properties"][each.encode_name]
            allowed = [*(f"self.type == '{kind}'" for kind in types), f"!has(self.{name})"]
            if each.default is not None:
                allowed.append(UNSET[written["type"]].format(f"self.{name}"))
            message = f"it needs type {' or '.join(types)}"
            schema = _constrained(schema, cel(" || ".join(allowed), message, field=name))
    for part in STRATEGY_PARTS:
        types = next((types for step, types in STEPS.items() if step.spec is part), ())
        other_type = " && ".join(f"self.type != '{kind}'" for kind in types)
        for meta in getattr(part, "cel_rules", ()):
            [validation] = meta.extra_json_schema["x-kubernetes-validations"]
            rule = f"{other_type} || {validation['rule']}" if types else validation["rule"]
            schema = _merged(schema, {"x-kubernetes-validations": [validation | {"rule": rule}]})
    return schema


class _NoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


if __name__ == "__main__":
    CRD.write_text(render())
