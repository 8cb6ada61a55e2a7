import random

from gslbdns.dns import responder
from tests.dns.paths import SEEDS, SOURCE, Paths

SIGNIFICANT_BYTES = [0, 1, 8, 10, 12, 41, 42, 63, 64, 65, 97, 0xC0, 0xFF]


def mutated(chance, packet):
    data = bytearray(packet)
    for _ in range(chance.choice([0, 1, 1, 1, 2, 3])):
        at = chance.randrange(len(data) + 1)
        byte = chance.choice([*SIGNIFICANT_BYTES, chance.randrange(256)])
        removed, added = chance.choice([(1, 1), (1, 1), (1, 1), (0, 1), (1, 0), (999, 0), (0, 64)])
        data[at : at + removed] = [byte] * added
    return bytes(data)


def test_the_fast_path_and_the_full_parser_agree_on_any_packet():
    chance, paths = random.Random(1), Paths()
    for _ in range(8000):
        packet = mutated(chance, chance.choice(SEEDS))
        for _ in range(2):  # The first may teach the fast path a shape.
            paths.check(packet, tcp=chance.random() < 0.1)


def test_ordinary_queries_do_take_the_fast_path(monkeypatch):
    paths = Paths()
    monkeypatch.delattr(responder, "parse_query")
    assert all(paths.fast.respond(seed, SOURCE) for seed in SEEDS)
