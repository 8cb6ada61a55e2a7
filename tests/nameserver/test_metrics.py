from prometheus_client import CollectorRegistry, generate_latest

from gslbdns.model.answer import TableUpdate
from gslbdns.nameserver.metrics import NameserverCollector
from tests.lab.processes import run
from tests.nameserver.running import ask, running


async def test_metrics_count_what_was_served_and_pass_promtool():
    async with running() as public, running(internal=True) as internal:
        registry = CollectorRegistry()
        registry.register(NameserverCollector([public, internal]))

        def value(name, listener="dns", **labels):
            return registry.get_sample_value(
                f"gslbdns_dns_{name}", {"listener": listener, **labels}
            )

        for _ in range(40):
            await ask(public, "split.z.test")
        await ask(public, "secret.wild.z.test")
        await ask(internal, "secret.z.test", "TYPE4321")
        await public.flushed()
        await internal.flushed()
        assert value("queries_total", type="A", rcode="NOERROR") == 41
        assert value("queries_total", "cluster", type="other", rcode="NXDOMAIN") == 1
        shares = [public.totals.answers["split.z.test"][site] for site in ("eu-west-1", "us")]
        assert sum(shares) == 40 and abs(shares[0] - 30) <= 1
        assert value("response_seconds_count") > 0
        assert value("response_seconds_sum") > 0
        text = generate_latest(registry).decode()
        assert "secret" not in text and "TYPE4321" not in text

        await ask(public, "split.z.test")
        public.update(TableUpdate({"split.z.test": None}))
        await public.flushed()
        assert list(public.totals.answers) == ["*.wild.z.test"]
        assert value("queries_total", type="A", rcode="NOERROR") == 42
    run("promtool", "check", "metrics", input=text)
