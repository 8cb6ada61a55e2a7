"""A whole DNS inside a private network: a root, the zone example.com, and real resolvers.

with dns_world(tmp_path) as world:
    world.delegate("cloud.example.com", {"ns-eu.cloud.example.com": ["192.0.2.1"]})
    ...  # start a nameserver on 192.0.2.1:53
    assert world.unbound().addresses("app.cloud.example.com") == {"203.0.113.1"}

With `signed=True`, the root and example.com are signed, and `tests.lab.validators` can trust them.
"""

import textwrap
from contextlib import ExitStack, contextmanager, suppress

import dns.exception
import dns.message
import dns.query
import dns.rcode
import dns.tsig
import dns.update

from tests.lab.netns import private_network
from tests.lab.processes import Process, run

ROOT = "198.51.100.1"
PARENT = "198.51.100.2"
UNBOUND = "198.51.100.53"
BIND = "198.51.100.54"
KNOT_RESOLVER = "198.51.100.55"

KEY_NAME, KEY_SECRET = "delegation-key", "b25seSBmb3IgdGhlIHRlc3RzLCAzMiBieXRlcy4uLi4="
KEY = f'key "{KEY_NAME}" {{\n\talgorithm hmac-sha256;\n\tsecret "{KEY_SECRET}";\n}};\n'

ROOT_ZONE = f"""
@ SOA a.root.test. hostmaster.root.test. 1 7200 3600 1209600 60
@ NS a.root.test.
a.root.test. A {ROOT}
example.com. NS ns.example.com.
ns.example.com. A {PARENT}
"""
PARENT_ZONE = f"""
@ SOA ns hostmaster 1 7200 3600 1209600 0
@ NS ns
@ MX 10 mail
ns A {PARENT}
mail A 198.51.100.25
"""
SIGNED_PARENT_ZONE = PARENT_ZONE.replace("1209600 0", "1209600 2")
"""Validators cache its proof that a child has no DS."""


class Server:
    """A running nameserver or resolver, on port 53."""

    def __init__(self, address, process):
        self.address, self.process = address, process

    def ask(self, name, rdtype="A", timeout=30, **options):
        """Ask again each second, as a stub does: Unbound drops a reply that took it over 1.9 s."""
        query = dns.message.make_query(name, rdtype, use_edns=0, **options)
        while timeout > 1:
            with suppress(dns.exception.Timeout):
                return dns.query.udp_with_fallback(query, self.address, timeout=1)[0]
            timeout -= 1
        return dns.query.udp_with_fallback(query, self.address, timeout=timeout)[0]

    def addresses(self, name, rdtype="A"):
        answer = self.ask(name, rdtype).answer
        return {r.address for rrset in answer if rrset.rdtype.name == rdtype for r in rrset}

    def records(self, zone):
        """The whole zone but its SOA, by transfer, as a set of `name ttl type data` lines."""
        return {
            f"{rrset.name} {rrset.ttl} {rrset.rdtype.name} {rdata}"
            for message in dns.query.xfr(self.address, zone, relativize=False, lifetime=30)
            for rrset in message.answer
            for rdata in rrset
            if rrset.rdtype.name != "SOA"
        }

    def serial(self, zone):
        return self.ask(zone, "SOA").answer[0][0].serial

    def update(self, zone, *, add=(), delete=()):
        """Add `name ttl type data` lines, after deleting `name` or `name type` ones."""
        update = dns.update.UpdateMessage(zone, keyring=dns.tsig.Key(KEY_NAME, KEY_SECRET))
        for line in delete:
            update.delete(*line.split())
        for line in add:
            name, ttl, rdtype, data = line.split(maxsplit=3)
            update.add(name, int(ttl), rdtype, data)
        reply = dns.query.tcp(update, self.address, timeout=30)
        assert reply.rcode() == dns.rcode.NOERROR, self.process.tail()

    def stop(self):
        self.process.kill()

    def wait_for_zone(self, zone):
        query = dns.message.make_query(zone, "SOA")
        self.process.wait_until(
            lambda: dns.query.tcp(query, self.address, timeout=1).answer,
            ignore=(OSError, EOFError, dns.exception.Timeout),
        )


class World:
    def __init__(self, network, directory, stack, signed=False):
        self.network, self._directory, self._stack = network, directory, stack
        self._started = 0
        directory.mkdir(parents=True, exist_ok=True)
        self.hints = directory / "root.hints"
        self.hints.write_text(f". 3600 IN NS a.root.test.\na.root.test. 3600 IN A {ROOT}\n")
        self.key_file = directory / "delegation.key"
        self.key_file.write_text(KEY)
        self._keys = directory / "keys"
        root, parent, options = ROOT_ZONE, PARENT_ZONE, ""
        if signed:
            parent, ds = self._sign("example.com.", SIGNED_PARENT_ZONE)
            root, anchor = self._sign(".", ROOT_ZONE + ds)
            self.anchor = anchor.split(maxsplit=3)[3].strip()
            """The data of the root's DS."""
            options = f'key-directory "{self._keys}";'  # With its keys, BIND signs each update.
        self.root = self.authority([ROOT], {".": root}, options=options)
        self.parent = self.authority([PARENT], {"example.com": parent}, options=options)

    def delegate(self, zone, nameservers, ttl=3600):
        """Put NS records and glue into example.com, and the addresses into the network."""
        lines = [f"{zone}. {ttl} NS {name}." for name in nameservers]
        for name, addresses in nameservers.items():
            self.network.add(*addresses)
            lines += [f"{name}. {ttl} {'AAAA' if ':' in a else 'A'} {a}" for a in addresses]
        old = [f"{zone}. NS", *(f"{name}." for name in nameservers)]
        self.parent.update("example.com", delete=old, add=lines)

    def authority(
        self, addresses, zones, policy=f"grant {KEY_NAME} zonesub ANY;", *, options="", env=None
    ):
        """BIND, serving `zones` (name to zone text), each of which `key_file` may update."""
        folder = self._folder("authority")
        statements = KEY
        for number, (name, text) in enumerate(zones.items()):
            (folder / f"{number}.zone").write_text(f"$TTL 3600\n{text}\n")
            statements += f"""zone "{name}" {{
                type primary; file "{number}.zone"; update-policy {{ {policy} }};
            }};"""
        server = self._named(
            folder, addresses, f"recursion no; notify no; {options}", statements, env
        )
        for name in zones:
            server.wait_for_zone(name)
        return server

    def knot(self, address, zone, text):
        """Knot, serving one zone, which `key_file` may update."""
        folder = self._folder("knot")
        (folder / "zone").write_text(f"$TTL 3600\n{text}\n")
        config = f"""
            server:
                rundir: {folder}
                listen: {address}
            database:
                storage: {folder}
            key:
              - id: {KEY_NAME}
                algorithm: hmac-sha256
                secret: {KEY_SECRET}
            acl:
              - id: update
                key: {KEY_NAME}
                action: update
            zone:
              - domain: {zone}
                file: {folder / "zone"}
                acl: update
        """
        (folder / "knot.conf").write_text(textwrap.dedent(config))
        server = self._start(folder, [address], "knotd", "-c", folder / "knot.conf")
        server.wait_for_zone(zone)
        return server

    def bind(self, address=BIND, options="", *, validating=False):
        """BIND as a resolver with an empty cache, and strict QNAME minimisation."""
        options += "allow-recursion { any; }; qname-minimization strict; empty-zones-enable no;"
        statements = f'zone "." {{ type hint; file "{self.hints}"; }};'
        if validating:
            *numbers, digest = self.anchor.split()
            statements += f'trust-anchors {{ . static-ds {" ".join(numbers)} "{digest}"; }};'
        folder = self._folder("bind")
        server = self._named(folder, [address], options, statements, validating=validating)
        server.wait_for_zone(".")
        return server

    def unbound(self, address=UNBOUND, settings=()):
        """Unbound with an empty cache, strict QNAME minimisation and mixed-case questions.

        `settings` are more lines for its `server:` clause, such as "cache-max-ttl: 0".
        """
        folder = self._folder("unbound")
        lines = [
            f"interface: {address}",
            f"directory: {folder}",
            f"root-hints: {self.hints}",
            'username: ""\nchroot: ""\npidfile: ""\nuse-syslog: no',
            "access-control: 0.0.0.0/0 allow",
            "do-not-query-localhost: no",
            "module-config: iterator",
            "local-zone: test. nodefault",
            "qname-minimisation: yes\nqname-minimisation-strict: yes\nuse-caps-for-id: yes",
            *settings,
        ]
        (folder / "unbound.conf").write_text("\n".join(["server:", *lines, ""]))
        server = self._start(folder, [address], "unbound", "-d", "-c", folder / "unbound.conf")
        server.wait_for_zone(".")
        return server

    def knot_resolver(self, address=KNOT_RESOLVER, settings=()):
        """Knot Resolver with an empty cache, validating. `settings` are more lines of Lua."""
        folder = self._folder("kresd")
        lines = [
            "log_target('stderr')",
            f"net.listen('{address}', 53)",
            f"cache.open(10 * MB, 'lmdb://{folder}')",
            "modules.load('hints > iterate')",
            f"hints.root({{['a.root.test.'] = '{ROOT}'}})",
            "trust_anchors.remove('.')",
            f"trust_anchors.add('. IN DS {self.anchor}')",
            *settings,
        ]
        (folder / "kresd.conf").write_text("\n".join([*lines, ""]))
        command = "kresd", "--noninteractive", "-c", folder / "kresd.conf", folder
        server = self._start(folder, [address], *command, env={"KRESD_NO_LISTEN": "1"})
        server.wait_for_zone(".")
        return server

    def _sign(self, zone, text):
        """The zone's text, signed with a new key, and that key's DS as a line of a zone file."""
        self._keys.mkdir(exist_ok=True)
        (self._keys / "unsigned").write_text(f"$TTL 3600\n{text}\n")
        key = run("dnssec-keygen", "-a13", "-fKSK", zone, cwd=self._keys).stdout.strip()
        signed = run("dnssec-signzone", "-Sz", "-f-", "-o", zone, "unsigned", cwd=self._keys)
        return signed.stdout, run("dnssec-dsfromkey", "-2", key, cwd=self._keys).stdout

    def _named(self, folder, addresses, options, statements, env=None, *, validating=False):
        def listed(ipv6):
            return "".join(f"{a};" for a in addresses if (":" in a) == ipv6) or "none;"

        (folder / "named.conf").write_text(f"""
            options {{
                directory "{folder}"; pid-file none; session-keyfile none;
                listen-on {{ {listed(False)} }}; listen-on-v6 {{ {listed(True)} }};
                dnssec-validation {"yes" if validating else "no"};
                max-cache-size 8m; allow-transfer {{ any; }}; {options}
            }};
            controls {{ }};
            {statements}
        """)
        return self._start(
            folder, addresses, "named", "-g", "-n1", "-c", folder / "named.conf", env=env
        )

    def _folder(self, kind):
        self._started += 1
        folder = self._directory / f"{kind}-{self._started}"
        folder.mkdir()
        return folder

    def _start(self, folder, addresses, *command, env=None):
        self.network.add(*(each for each in addresses if each not in ("127.0.0.1", "::1")))
        server = Server(addresses[0], Process(command, folder / "log", env=env))
        self._stack.callback(server.stop)
        return server


@contextmanager
def dns_world(directory, *, signed=False):
    """Enter a private network with a root and example.com running; stop everything at the end."""
    with private_network() as network, ExitStack() as stack:
        yield World(network, directory, stack, signed)
