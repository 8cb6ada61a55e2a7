from gslbdns.kube.objects.raw import RawObject
from gslbdns.web.trace_replies import parse_trace
from tests.lab.objects import key_of, resource


def test_a_trace_from_a_later_release_keeps_its_boot_and_ttl():
    spec = {"ask": "Later", "boot": "b1", "ttlSeconds": 5}
    obj = resource("ops.gslbdns.io/v1alpha1", "Trace", "t", metadata={"uid": "u"}, spec=spec)
    request = parse_trace(RawObject(key_of(obj), obj, ""))
    assert (request.uid, request.spec.boot, request.spec.ttl_seconds) == ("u", "b1", 5)
    assert "'Later'" in request.mistake
