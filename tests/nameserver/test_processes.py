import asyncio
import os
import signal
import socket
import sys

import dns.message
import dns.query
import dns.rcode
import psutil
from dns.edns import GenericOption
from msgspec.structs import replace

from gslbdns.config.serving import DnsConfig
from gslbdns.dns.cookies import Cookies
from gslbdns.model.answer import TableState, TableUpdate
from gslbdns.nameserver import pool
from tests.dns.zones import STATE, addresses, host
from tests.lab.processes import Process, run
from tests.lab.programs import ROOT
from tests.lab.waiting import async_wait_for, wait_for
from tests.nameserver.running import TIMEOUT, ask, pids_of, port_of, running


def rcode_at(port):
    """Over both transports, from a connected socket, which is told of a closed port."""
    query, rcodes = dns.message.make_query("four.z.test", "A"), set()
    for kind in (socket.SOCK_DGRAM, socket.SOCK_STREAM):
        with socket.socket(type=kind) as client:
            try:
                client.connect(("127.0.0.1", port))
                client.setblocking(False)
                send = dns.query.udp if kind == socket.SOCK_DGRAM else dns.query.tcp
                response = send(query, "127.0.0.1", 2, port, sock=client)
                rcodes.add(dns.rcode.to_text(response.rcode()))
            except ConnectionRefusedError:
                rcodes.add("closed")
            except (OSError, EOFError, dns.exception.Timeout):
                rcodes.add("lost")
    return " ".join(sorted(rcodes))


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_dead_process_is_replaced_with_its_table_socket_and_counters(caplog):
    async with running() as nameserver:
        await ask(nameserver, "four.z.test")
        await nameserver.flushed()
        os.kill(pids_of(nameserver)[0], signal.SIGKILL)
        await async_wait_for(lambda: nameserver.totals.restarts)
        nameserver.update(TableUpdate({"new.z.test": host("192.0.2.9")}))
        # Sent while nobody reads, these wait in the socket and never see an empty table.
        answers = await asyncio.gather(
            ask(nameserver, "four.z.test"), ask(nameserver, "app.z.test")
        )
        assert all(map(addresses, answers))
        await nameserver.flushed()
        assert addresses(await ask(nameserver, "new.z.test")) == ["192.0.2.9"]
        assert nameserver.totals.answers["four.z.test"]["eu"] == 2
        pids = pids_of(nameserver)
    assert "ended with status -9" in caplog.text
    assert is_gone(pids[0]) and not nameserver.serving
    assert rcode_at(port_of(nameserver)) == "closed"


async def test_a_frozen_process_is_replaced(monkeypatch):
    async with running() as nameserver:
        monkeypatch.setattr("gslbdns.nameserver.process._ACK_SECONDS", 1)
        [frozen] = pids_of(nameserver)
        os.kill(frozen, signal.SIGSTOP)
        await async_wait_for(lambda: is_gone(frozen))
        monkeypatch.undo()
        assert addresses(await ask(nameserver, "four.z.test"))


async def test_signals_for_the_whole_group_leave_the_main_process_to_drain():
    async with running() as nameserver:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            os.kill(pids_of(nameserver)[0], number)
        await nameserver.flushed()
        assert addresses(await ask(nameserver, "four.z.test"))
        assert nameserver.totals.restarts == 0


def test_answers_stop_while_the_main_process_is_frozen_and_end_when_it_is_killed(tmp_path):
    command = [sys.executable, "-m", "tests.nameserver.main_process"]
    with Process(command, tmp_path / "log", cwd=ROOT) as main_process:
        main_process.wait_until(lambda: main_process.output().endswith("\n"))
        public, internal, *workers = map(int, main_process.output().split())

        def see(*expected):
            wait_for(lambda: (rcode_at(public), rcode_at(internal)) == expected, str(expected))

        see("NOERROR", "NOERROR")
        os.kill(main_process.pid, signal.SIGSTOP)
        see("SERVFAIL", "closed")
        os.kill(main_process.pid, signal.SIGCONT)
        see("NOERROR", "NOERROR")
        assert not any(map(is_gone, workers))
        os.kill(main_process.pid, signal.SIGKILL)
        wait_for(lambda: all(map(is_gone, workers)))
        see("closed", "closed")
        assert "Traceback" not in main_process.output()


async def test_behind_coredns_the_port_is_open_only_while_ready():
    async with running(state=TableState(), internal=True, workers=2) as nameserver:
        assert (rcode_at(port_of(nameserver)), nameserver.serving) == ("closed", False)
        nameserver.update(TableUpdate({}, STATE))
        await nameserver.flushed()
        assert (nameserver.serving, nameserver.faults()) == (True, [])
        assert addresses(await ask(nameserver, "four.z.test"))
        assert (await ask(nameserver, ".", "NS")).rcode() == dns.rcode.REFUSED
        nameserver.update(TableUpdate({}, replace(STATE, ready=False)))
        await nameserver.flushed()
        assert rcode_at(port_of(nameserver)) == "closed"


async def test_an_internal_port_taken_meanwhile_is_a_fault_until_it_is_free():
    async with running(state=TableState(), internal=True) as nameserver:
        with socket.socket(type=socket.SOCK_DGRAM) as other:
            other.bind(nameserver.endpoints[0])
            nameserver.update(TableUpdate({}, STATE))
            await nameserver.flushed()
            assert [fault.place for fault in nameserver.faults()] == ["listen.clusterDns"]
        await async_wait_for(lambda: nameserver.serving and not nameserver.faults())


async def test_the_number_of_processes_follows_the_config_and_each_has_the_table():
    async with running() as nameserver:
        nameserver.configure(DnsConfig(workers=2), None)
        await nameserver.flushed()
        first, second = pids_of(nameserver)
        cookies = []
        for frozen in (first, second):
            os.kill(frozen, signal.SIGSTOP)
            sent = cookies or [GenericOption(10, b"8 bytes!")]
            response = await ask(nameserver, "four.z.test", options=sent)
            os.kill(frozen, signal.SIGCONT)
            assert addresses(response)
            cookies += response.options
        assert cookies[0] == cookies[1]
        await nameserver.flushed()
        assert nameserver.totals.answers == {"four.z.test": {"eu": 2}}
        nameserver.configure(DnsConfig(workers=1), None)
        await async_wait_for(lambda: is_gone(second))
        assert addresses(await ask(nameserver, "four.z.test"))


async def test_a_large_update_takes_effect_at_once():
    names = [f"h{number}.z.test" for number in range(10_000)]
    async with running() as nameserver:
        nameserver.update(TableUpdate(dict.fromkeys(names, host("192.0.2.1"))))
        await nameserver.flushed()
        nameserver.update(TableUpdate(dict.fromkeys(names, host("192.0.2.2"))))
        async with asyncio.timeout(TIMEOUT):
            while addresses(await ask(nameserver, names[0])) != ["192.0.2.2"]:
                pass
        assert addresses(await ask(nameserver, names[-1])) == ["192.0.2.2"]


async def test_the_cookie_secret_follows_its_file_and_outlasts_a_bad_one(tmp_path, monkeypatch):
    async def signs_with(secret):
        response = await ask(nameserver, "z.test", options=[GenericOption(10, b"8 bytes!")])
        cookie, sibling = response.options[0].to_wire(), Cookies(secret * 16)
        sibling.tick(int.from_bytes(cookie[12:16]))
        return sibling.exchange(cookie, bytes([127, 0, 0, 1]))[1]

    monkeypatch.setattr(pool, "_SECRET_SECONDS", 0.02)
    path = tmp_path / "secret"
    async with running(cookie_secret_file=str(path)) as nameserver:
        assert [fault.place for fault in nameserver.faults()] == ["dns.cookieSecretFile"]
        for secret, encoding in ((b"\xab", "utf-8-sig"), (b"\xcd", "utf-16")):
            path.write_text(secret.hex() * 16 + "\r\n", encoding)
            await async_wait_for(lambda secret=secret: signs_with(secret))
            assert nameserver.faults() == []
        path.write_text("too short")
        await async_wait_for(nameserver.faults)
        assert "too short" not in str(nameserver.faults())
        path.unlink()
        os.mkfifo(path)
        await async_wait_for(lambda: "not a regular file" in str(nameserver.faults()))
        await nameserver.flushed()
        assert await signs_with(b"\xcd")


async def test_a_bad_node_is_logged_by_the_main_process(caplog):
    async with running() as nameserver:
        nameserver.update(TableUpdate({"bad.z.test": host("nonsense"), "a..b": host()}))
        await nameserver.flushed()
        assert (await ask(nameserver, "bad.z.test")).rcode() == dns.rcode.SERVFAIL
        await nameserver.flushed()
    assert "bad.z.test gets SERVFAIL" in caplog.text
    assert "'a..b' is no domain name" in caplog.text


def test_an_answering_process_imports_nothing_heavy():
    script = "import sys, gslbdns.nameserver.worker; print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", script, cwd=ROOT).stdout.split())
    assert not loaded & {
        "aiohttp",
        "kubernetes",
        "prometheus_client",
        "cryptography",
        "yaml",
        "dns",
    }
