"""Reads replies as an agent would, checking each one against its budget and its markers."""

import json
import random

from webmcp_surface.encoding import Marker, count_tokens, decode_tables, encode_reply, find_cursors

WORDS = ["Aero", "Nova", "Mini", "Slim", "Quiet", "Pro", "Travel", "Studio", "Keyboard", "Mouse"]


def products(count):
    pick = random.Random(count)
    return [
        {
            "id": number,
            "name": " ".join(pick.sample(WORDS, 3)),
            "category": pick.choice(["keyboards", "mice", "monitors", "audio"]),
            "price": round(pick.uniform(9, 300), 2),
            "rating": round(pick.uniform(3, 5), 1),
            "in_stock": number % 3 > 0,
        }
        for number in range(1, count + 1)
    ]


def read(encoded, budget, counter=count_tokens):
    text = encoded.json.decode()
    assert counter(text) <= budget
    assert encoded.tokens in (None, counter(text))
    reply = json.loads(text, parse_constant=lambda name: 1 / 0)
    assert set(find_cursors(reply)) == set(encoded.cursors)
    assert find_cursors(decode_tables(reply)) == find_cursors(reply)
    return reply


def raw(value, budget=1000, **options):
    return read(encode_reply({"result": value}, budget, **options), budget)["result"]


def sent(value, budget=1000, **options):
    return decode_tables(raw(value, budget, **options))


class Reader:
    """Follows every marker. `ask(position)` makes the request."""

    def __init__(self, ask, budget, counter=count_tokens):
        self.ask, self.budget, self.counter = ask, budget, counter
        self.positions = {}
        self.calls = 0

    def page(self, cursor=None):
        self.calls += 1
        return self.take(self.ask(self.positions[cursor] if cursor else None))["result"]

    def take(self, encoded):
        self.positions |= encoded.cursors
        return decode_tables(read(encoded, self.budget, self.counter))

    def complete(self, value):
        whole, cut = self._own_part(value)
        claims = []
        while cut:
            claims.append((len(whole), cut.missing))
            part, cut = self._own_part(self.page(cut.cursor))
            assert part, "a continuation must deliver something"
            if isinstance(whole, dict):
                assert not whole.keys() & part.keys()
                whole |= part
            else:
                whole += part
        for shown, missing in claims:
            assert missing in (None, len(whole) - shown)
        return whole

    def _own_part(self, value):
        if isinstance(value, dict):
            cut = next((key for key in value if _continues(key)), None)
            return {k: self.complete(v) for k, v in value.items() if k is not cut}, cut
        if isinstance(value, list):
            cut = value[-1] if value and _continues(value[-1]) and value[-1].kept is None else None
            return [self.complete(item) for item in (value[:-1] if cut else value)], cut
        return (value.kept, value) if _continues(value) else (value, None)


def _continues(value):
    return isinstance(value, Marker) and value.cursor is not None


def reader_of(make, budget, counter=count_tokens):
    def ask(position):
        options = {"counter": counter, "origin": "GET /read", "position": position}
        return encode_reply({"result": make()}, budget, **options)

    return Reader(ask, budget, counter)


def everything(make, budget, counter=count_tokens):
    reader = reader_of(make, budget, counter)
    return reader.complete(reader.page())
