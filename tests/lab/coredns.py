"""A cluster's DNS as pods meet it: CoreDNS with the shipped Corefile, and the C resolvers.

It takes port 53, so it belongs in a `private_network`.
"""

from functools import partial

import dns.exception
import dns.message
import dns.query

from gslbdns.multicluster.corefile import add_blocks
from tests.lab.answers import answer_in, wait_for_answer
from tests.lab.ports import free_port
from tests.lab.processes import Process, run
from tests.lab.programs import ROOT

OUTSIDE_NAME, OUTSIDE_ADDRESS = "www.example.org", "192.0.2.80"
COMPILERS = {"glibc": ["gcc"], "musl": ["musl-gcc", "-static"]}

_LOOKUP = r"""
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>

int main(int argc, char **argv) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    char text[64];
    int error = getaddrinfo(argv[1], NULL, &hints, &found);
    if (error)
        puts(error == EAI_NONAME ? "NXDOMAIN" : "FAILED");
    for (; !error && found; found = found->ai_next)
        if (!getnameinfo(found->ai_addr, found->ai_addrlen, text, 64, 0, 0, NI_NUMERICHOST))
            puts(text);
}
"""


class CoreDnsProcess(Process):
    """Runs a Corefile that serves a lab cluster's domain on `address`."""

    def __init__(self, corefile, address):
        self.address = address
        super().__init__(["coredns", "-conf", corefile], corefile.parent / f"coredns-{address}.log")

    def __enter__(self):
        try:
            self.expect("kubernetes.default.svc.cluster.local", {"10.96.0.1"})
        except BaseException:
            self.kill()
            raise
        return self

    def answer(self, name, kind="A"):
        """The set of records as text, or the name of the response code if it is an error."""
        query = dns.message.make_query(name, kind)
        response, _ = dns.query.udp_with_fallback(query, self.address, timeout=6)
        return answer_in(response)

    def expect(self, name, answer, kind="A"):
        wait_until = partial(self.wait_until, ignore=dns.exception.Timeout)
        wait_for_answer(wait_until, lambda: self.answer(name, kind), name, answer)


class CoreDns(CoreDnsProcess):
    """In front of `upstream`, or alone without one. It caches nothing."""

    def __init__(self, folder, cluster, address, upstream=None, plugins=""):
        outside = free_port()
        text = (ROOT / "config/coredns/Corefile").read_text().partition("# begin")[0]
        for shipped, here in {
            "errors": f"errors\n    bind {address}",
            "health {\n        lameduck 5s\n    }": "",
            "ready": f"ready 127.0.0.1:{free_port()}",
            "pods insecure": f"pods insecure\n kubeconfig {cluster.kubeconfig} {cluster.name}",
            ":9153": f"127.0.0.1:{free_port()}",
            "/etc/resolv.conf": f"127.0.0.1:{outside}",
            "cache 30": plugins,
        }.items():
            assert shipped in text
            text = text.replace(shipped, here)
        if upstream:
            text, _ = add_blocks(text, "Corefile", upstream, "cluster.local", free_port())
        text += (
            f".:{outside} {{\n bind 127.0.0.1\n"
            f' template IN A {OUTSIDE_NAME} {{\n answer "{OUTSIDE_NAME} A {OUTSIDE_ADDRESS}"\n }}\n'
            f" template ANY ANY {OUTSIDE_NAME}\n"
            " template ANY ANY . {\n rcode NXDOMAIN\n }\n}\n"
        )
        corefile = folder / f"Corefile-{address}"
        corefile.write_text(text)
        super().__init__(corefile, address)


class PodResolver:
    """`getaddrinfo` of one C library, with the resolv.conf that the kubelet gives a pod."""

    def __init__(self, folder, libc, nameserver, namespace):
        self._program = folder / f"lookup-{libc}"
        self._settings = folder / f"resolv-{libc}.conf"
        if not self._program.exists():
            run(*COMPILERS[libc], "-x", "c", "-o", self._program, "-", input=_LOOKUP)
        self._settings.write_text(
            f"search {namespace}.svc.cluster.local svc.cluster.local cluster.local\n"
            f"nameserver {nameserver}\noptions ndots:5\n"
        )

    def lookup(self, name):
        """The addresses, or `NXDOMAIN`, or `FAILED`."""
        script = 'mount --bind "$0" /etc/resolv.conf && exec "$@"'
        command = ["unshare", "--mount", "sh", "-c", script, self._settings, self._program, name]
        lines = run(*command).stdout.split()
        return lines[0] if lines[0] in ("NXDOMAIN", "FAILED") else set(lines)
