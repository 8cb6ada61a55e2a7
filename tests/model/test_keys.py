import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import ValidationError, json

from gslbdns.model import keys
from gslbdns.model.objects import Key

WIRE = {
    "host/a.example.com": keys.ClaimKey("a.example.com"),
    "records/a.example.com": keys.RecordsKey("a.example.com"),
    "glue/": keys.GLUE,
    "votes/a.example.com": keys.VotesKey("a.example.com"),
    "liveness/eu/2001:db8::1/443": keys.LivenessKey("eu", "2001:db8::1", 443),
    "drain/eu/shop/patching": keys.DrainKey("eu", "shop", "patching"),
    "hold/a.example.com/ap+eu": keys.HoldKey("a.example.com", ("ap", "eu")),
    "incumbent/eu": keys.IncumbentKey("eu"),
    "lift/shop/undo": keys.LiftKey("shop", "undo"),
    "export/shop/web": keys.ExportKey("shop", "web"),
}


@pytest.mark.parametrize(("text", "key"), WIRE.items())
def test_each_key_keeps_its_form_on_the_wire(text, key):
    assert (keys.parse_key(text), str(key)) == (key, text)


@pytest.mark.parametrize("key", [keys.DrainKey("eu", "ops", "OPS/12"), keys.LiftKey("ops", "a/b")])
def test_an_objects_name_may_hold_a_slash(key):
    assert keys.parse_key(str(key)) == key


def test_keys_of_different_kinds_differ():
    assert len(set(WIRE.values())) == len(WIRE)


@pytest.mark.parametrize("text", ["", "host", "host/a/b", "glue/x", "liveness/eu/a/080", "new/a"])
def test_any_other_text_is_an_unknown_key(text):
    assert keys.parse_key(text) == keys.UnknownKey(text)


@given(st.sampled_from([text.partition("/")[0] for text in WIRE]), st.text("/+a01 "))
def test_a_relay_passes_on_any_key_unchanged(kind, rest):
    assert str(keys.parse_key(kind + rest)) == kind + rest


def test_an_object_key_is_encoded_as_exactly_four_strings():
    assert json.encode(Key("g", "k", "ns", "n")) == b'["g","k","ns","n"]'
    for wrong in (b'["g","k","ns"]', b'["g","k","ns","n","x"]'):
        with pytest.raises(ValidationError):
            json.decode(wrong, type=Key)
