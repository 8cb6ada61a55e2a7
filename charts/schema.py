"""Writes gslbdns/values.schema.json: `uv run python charts/schema.py`.

The values that the config file shares are read off its types, so that the two cannot drift.
"""

import json
from pathlib import Path

from msgspec import inspect

from gslbdns.config import section
from gslbdns.config.acme import HostPattern
from gslbdns.config.delegation import WAPI_URL, wapi_url
from gslbdns.config.schema import Config

TARGET = Path(__file__).parent / "gslbdns" / "values.schema.json"

_TAG = "[A-Za-z0-9]([A-Za-z0-9-]{0,38}[A-Za-z0-9])?"
_LABEL = "[A-Za-z0-9_]([A-Za-z0-9_-]{0,61}[A-Za-z0-9_])?"
_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"({_OCTET}\.){{3}}{_OCTET}"
_GROUP = "[0-9A-Fa-f]{1,4}"
_IPV6 = "({})".format(
    "|".join(
        [f"({_GROUP}:){{7}}{_GROUP}", f"({_GROUP}:){{1,7}}:", f":(:{_GROUP}){{1,7}}", "::"]
        + [f"({_GROUP}:){{{n}}}(:{_GROUP}){{1,{7 - n}}}" for n in range(1, 7)]
    )
)
_PORT = "([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_HOST = rf"({_LABEL}\.)*[A-Za-z]([A-Za-z0-9_-]{{0,61}}[A-Za-z0-9_])?\.?"
_OPTIONAL = ("k8gb", "acme", "delegation", "latency", "queryLog", "enabled", "global")
_OBJECT_NAME = "[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?"


def text(pattern, **more):
    return {"type": "string", "pattern": f"^({pattern})$", **more}


def ref(name):
    return {"$ref": f"#/definitions/{name}"}


def closed(**properties):
    return {"type": "object", "additionalProperties": False, "properties": properties}


def array(items, **more):
    return {"type": "array", "items": items, **more}


def choice(*options):
    return {"enum": list(options)}


def one_or_more(item, **more):
    return {"if": {"type": "array"}, "then": array(item, **more), "else": item}


DEFINITIONS = {
    "tag": text(_TAG),
    "name": text(rf"({_LABEL}\.)*{_LABEL}\.?", maxLength=253),
    "address": {"type": "string", "anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]},
    "network": text(f"{_IPV4}(/(3[0-2]|[12]?[0-9]))?|{_IPV6}(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?"),
    # Two steps, so that the commonest mistake is not answered with the long pattern.
    "endpoint": {
        "if": text(".+:[0-9]+"),
        "then": text(rf"({_IPV4}|\[{_IPV6}\]|{_HOST}):{_PORT}"),
        "else": text(".+:[0-9]+"),
    },
    "resolver": text(rf"({_IPV4}|\[{_IPV6}\]):{_PORT}"),
}
_PARSED = {
    inspect.type_info(getattr(section, name)).extra["parse"]: ref(name.lower())
    for name in ("Tag", "Name", "Address", "Network")
} | {
    inspect.type_info(HostPattern).extra["parse"]: text(rf"(\*\.)?({_LABEL}\.)*{_LABEL}\.?"),
    wapi_url: text(WAPI_URL),
}
BOOLEAN, STRING, OBJECT = {"type": "boolean"}, {"type": "string"}, {"type": "object"}
STRINGS = {"type": "object", "additionalProperties": STRING}
OPTIONAL_NAME = text(f"|{_OBJECT_NAME}")
OPTIONAL_ADDRESS = text(f"|{_IPV4}|{_IPV6}")


def describe(kind):
    """The schema of one of the config's types."""
    match kind:
        case inspect.Metadata(type=inner, extra=extra):
            return _PARSED.get((extra or {}).get("parse")) or describe(inner)
        case inspect.UnionType(types=(inner, inspect.NoneType())):
            return describe(inner)
        case inspect.StructType(fields=fields):
            required = [field.encode_name for field in fields if field.required]
            schema = closed(**{field.encode_name: describe(field.type) for field in fields})
            return schema | ({"required": required} if required else {})
        case inspect.NamedTupleType(cls=section.Endpoint):
            return ref("endpoint")
        case inspect.VarTupleType(item_type=item, min_length=least, max_length=most):
            bounds = {key: n for key, n in (("minItems", least), ("maxItems", most)) if n}
            shape = array if isinstance(item, inspect.StructType) else one_or_more
            return shape(describe(item), **bounds)
        case inspect.DictType(key_type=key, value_type=value):
            return OBJECT | {
                "propertyNames": describe(key),
                "additionalProperties": describe(value),
            }
        case inspect.StrType(max_length=int(longest)):
            return STRING | {"maxLength": longest}
        case inspect.LiteralType(values=values):
            return choice(*values)
        case inspect.IntType(ge=low, le=high) | inspect.FloatType(ge=low, le=high):
            name = "integer" if isinstance(kind, inspect.IntType) else "number"
            schema = {"type": name, "minimum": low, "maximum": high}
            return {key: value for key, value in schema.items() if value is not None}
    return {inspect.BoolType: BOOLEAN, inspect.StrType: STRING}[type(kind)]


def adapted(schema, *without, **properties):
    """A section, less the keys that the chart sets, and with those that it adds."""
    kept = {key: value for key, value in schema["properties"].items() if key not in without}
    return closed(**(kept | properties))


def exposed(**properties):
    return closed(
        type=choice("LoadBalancer", "NodePort", "ClusterIP"),
        externalTrafficPolicy=choice("Local", "Cluster"),
        annotations=STRINGS,
        loadBalancerClass=STRING,
        loadBalancerIP=OPTIONAL_ADDRESS,
        loadBalancerSourceRanges=array(ref("network")),
        **properties,
    )


def shared_values():
    config = describe(inspect.type_info(Config))
    part = config["properties"]
    resolvers = one_or_more(ref("resolver"))
    # Helm's way to remove a key is to set it to null.
    peer = {"if": {"type": "null"}, "else": one_or_more(ref("endpoint"), minItems=1)}
    peers = OBJECT | {"propertyNames": ref("tag"), "additionalProperties": peer}
    issuer = closed(name=text(_OBJECT_NAME), kind=STRING, group=STRING)
    port = {"type": "integer", "minimum": 1, "maximum": 65535}
    status = text("[1-5][0-9]{2}(-[1-5][0-9]{2})?", minimum=100, maximum=599)
    probe = adapted(
        part["probes"]["properties"]["default"],
        statuses=one_or_more(status | {"type": ["string", "integer"]}, maxItems=16),
        headers=OBJECT | {"maxProperties": 16},
    )
    zone = part["zones"]["items"]
    dnssec = adapted(zone["properties"]["dnssec"], secretName=OPTIONAL_NAME)
    return adapted(
        config,
        *("source", "listen", "namespace", "stateDirectory"),
        cluster=text(f"|{_TAG}"),
        zones=part["zones"] | {"items": zone | adapted(zone, dnssec=dnssec)},
        resolvers=resolvers,
        probes=adapted(
            part["probes"],
            "secretsDirectory",
            default=probe | {"type": ["object", "null"]},
            secretName=OPTIONAL_NAME,
        ),
        queryLog=adapted(part["queryLog"], "file", "dnstapSocket"),
        delegation=adapted(part["delegation"], secretName=OPTIONAL_NAME),
        acme=adapted(part["acme"], secretName=OPTIONAL_NAME),
        nameserver=adapted(part["nameserver"], "services"),
        fleet=adapted(
            part["fleet"],
            *("credentials", "siblings"),
            peers=peers,
            secretName=OPTIONAL_NAME,
            certificate=closed(
                issuerRef=issuer | {"dependencies": {"kind": ["name"], "group": ["name"]}}
            ),
            trust=closed(
                configMapName=OPTIONAL_NAME,
                secretName=OPTIONAL_NAME,
                key=text("[A-Za-z0-9._-]{1,253}"),
            ),
            service=exposed(enabled=BOOLEAN, port=port),
        ),
        k8gb=adapted(part["k8gb"], peers=peers) | {"type": ["object", "null"]},
        dns=adapted(part["dns"], "cookieSecretFile", cookieSecretName=OPTIONAL_NAME),
        geoip=adapted(part["geoip"], volume=OBJECT, database=text("|[^/].*")),
        controller=adapted(part["controller"], "declared", resolvers=closed(enabled=BOOLEAN)),
        multicluster=adapted(
            part["multicluster"],
            enabled=BOOLEAN,
            cleanUp=BOOLEAN,
            resolvers=resolvers,
            service=closed(clusterIP=OPTIONAL_ADDRESS),
        ),
    )


def values_schema():
    values = adapted(
        shared_values(),
        image=closed(
            repository=text(r"([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9]([a-z0-9._/-]*[a-z0-9])?"),
            tag=text(r"|\w[\w.-]{0,127}"),
            digest=text("|sha256:[0-9a-f]{64}"),
            pullPolicy=choice("Always", "IfNotPresent", "Never"),
        ),
        imagePullSecrets=array(closed(name=text(_OBJECT_NAME)) | {"required": ["name"]}),
        service=exposed(split=BOOLEAN),
        ipFamilies=array(choice("IPv4", "IPv6"), minItems=1, uniqueItems=True),
        replicas={"type": "integer", "minimum": 0, "maximum": 16},
        minReadySeconds={"type": "integer", "minimum": 0, "maximum": 300},
        podDisruptionBudget=closed(enabled=BOOLEAN),
        resources=closed(requests=OBJECT, limits=OBJECT),
        podSecurityContext=OBJECT,
        podAnnotations=STRINGS,
        podLabels=STRINGS,
        priorityClassName=OPTIONAL_NAME,
        nodeSelector=STRINGS,
        tolerations=array(OBJECT),
        affinity=OBJECT,
        topologySpreadConstraints=array(OBJECT),
        crds=closed(install=BOOLEAN),
        networkPolicy=closed(enabled=BOOLEAN, fleetFrom=array(OBJECT), httpFrom=array(OBJECT)),
        serviceMonitor=closed(enabled=BOOLEAN, interval=text("[0-9]+[sm]"), labels=STRINGS),
        prometheusRule=closed(enabled=BOOLEAN, labels=STRINGS),
        dashboard=closed(enabled=BOOLEAN, labels=OBJECT),
        # An umbrella chart's `condition` usually reads this.
        enabled=BOOLEAN,
        # Helm hands this to every subchart.
        **{"global": OBJECT},
    )
    # The templates reach into every section, so none may be removed with a null.
    required = [key for key in values["properties"] if key not in _OPTIONAL]
    head = {"$schema": "http://json-schema.org/draft-07/schema#"}
    return head | values | {"required": required, "definitions": DEFINITIONS}


def render():
    return json.dumps(values_schema(), indent=2) + "\n"


if __name__ == "__main__":
    TARGET.write_text(render())
