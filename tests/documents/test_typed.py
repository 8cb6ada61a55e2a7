"""Plain data becomes typed values, or every mistake is named."""

from pathlib import Path
from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct, field

from gslbdns.documents.typed import MAX_MISTAKES, convert
from gslbdns.model.fault import BadValueError, FaultError


class Range(Struct):
    low: int = 0
    high: int = 10

    def __post_init__(self):
        if self.low > self.high:
            raise BadValueError("low is above high", "swap them")


class Spec(Struct, rename="camel"):
    geo_tag: Annotated[str, Meta(extra={"parse": str.lower})]
    ttl: Annotated[int, Meta(ge=0, le=60)] = 30
    share: float = 1.0
    enabled: bool = True
    mode: Literal["Manual", "Delayed"] = "Manual"
    ranges: tuple[Range, ...] = ()
    tiers: tuple[tuple[str, ...], ...] = ()
    weights: dict[Annotated[str, Meta(extra={"parse": str.lower})], int] = field(
        default_factory=dict
    )
    port: int | str | None = None
    code: Annotated[str, Meta(pattern="^[A-Z]*$", max_length=2)] = ""
    file: Annotated[str, Meta(extra={"path": True})] | None = None


def faults_of(value, **options):
    with pytest.raises(FaultError) as refused:
        convert(value, Spec, "f", **options)
    return [str(fault) for fault in refused.value.faults]


@pytest.mark.parametrize(
    ("key", "written", "expected"),
    [
        ("ttl", "45", 45),
        ("ttl", 45.0, 45),
        ("ttl", None, 30),
        ("share", "0.50", 0.5),
        ("enabled", "No", False),
        ("tiers", "eu", (("eu",),)),
        ("tiers", ["eu", [1, True], None], (("eu",), ("1", "true"))),
        ("ranges", {"low": 1}, (Range(1),)),
        ("port", 80, 80),
        ("port", "http", "http"),
        ("file", "a/b", "/etc/a/b"),
        ("file", "/a", "/a"),
    ],
)
def test_the_field_decides_how_a_value_is_read(key, written, expected):
    spec = convert({"geoTag": "EU", key: written}, Spec, "f", base=Path("/etc"))
    assert (spec.geo_tag, getattr(spec, key)) == ("eu", expected)


def test_every_mistake_is_reported_at_once():
    value = {
        "ttl": 61,
        "share": "5s",
        "enabled": 2,
        "mode": "manual",
        "ranges": [{"low": 11}, {"high": "010"}, 3, {"low": 1.5}, {"low": True}],
        "weights": {"eu": 1, "EU": 2},
        "code": "a",
        "tier": [],
    }
    assert faults_of(value, at=("spec",)) == [
        "f: spec.ttl: 61 is out of range; make it at least 0 and at most 60",
        "f: spec.share: '5s' is not a number; write digits alone, with no unit",
        "f: spec.enabled: 2 is neither true nor false; write true or false",
        "f: spec.mode: 'manual' is not one of Delayed, Manual; did you mean 'Manual'?",
        "f: spec.ranges[0]: low is above high; swap them",
        "f: spec.ranges[1].high: '010' may be octal or decimal; drop the leading zero",
        "f: spec.ranges[2]: 3 is not a mapping; write keys and values here, such as `low: ...`",
        "f: spec.ranges[3].low: 1.5 is not a whole number; round it",
        "f: spec.ranges[4].low: true is not a number; write digits alone, with no unit",
        "f: spec.weights.EU: 'eu' is given twice; keep one of the two",
        "f: spec.code: 'a' has the wrong form; make it match ^[A-Z]*$",
        "f: spec.tier: unknown key 'tier'; did you mean 'tiers'?",
        "f: spec.geoTag: 'geoTag' is missing; add it, with a value",
    ]


def test_a_misspelt_key_is_not_also_missing():
    assert faults_of({"geo_tag": "eu"}) == [
        "f: geo_tag: unknown key 'geo_tag'; did you mean 'geoTag'?"
    ]


def test_unknown_keys_can_be_ignored():
    assert convert({"geoTag": "eu", "x": 1}, Spec, "f", ignore_unknown=True) == Spec("eu")


@pytest.mark.parametrize("number", [float("nan"), float("inf"), 10**400, "1e999"])
def test_a_number_is_finite(number):
    [fault] = faults_of({"geoTag": "eu", "share": number})
    assert "out of range" in fault


def test_what_a_list_holds_is_never_quoted():
    [fault] = faults_of({"geoTag": ["secret"]})
    assert "secret" not in fault


def test_endless_mistakes_are_cut_short():
    faults = faults_of({"geoTag": "eu", "ranges": [1] * 10_000})
    assert len(faults) == MAX_MISTAKES + 1 and "stopped after" in faults[-1]
