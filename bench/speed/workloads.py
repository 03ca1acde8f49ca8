"""Each workload races its contenders and states its targets."""

import tracemalloc
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from bench import shop
from bench.speed import asgi_apps, django_apps, flask_apps
from bench.speed.footprint import footprints
from bench.speed.requests import Call, Request, asgi_call, post, search, write, wsgi_call
from bench.speed.timing import Timing, race
from webmcp_surface.encoding import encode_reply

US = "webmcp_surface"
TYPED = "typed FastAPI"
TOOL = "search_products"


class Target(NamedTuple):
    name: str
    value: float
    limit: float


class Outcome(NamedTuple):
    title: str
    timings: Mapping[str, Timing]
    targets: list[Target]


def _asgi(app: Any, request: Callable[[], Request]) -> Callable[[], Call]:
    return lambda: asgi_call(app, request())


def _wsgi(app: Any, request: Callable[[], Request]) -> Callable[[], Call]:
    return lambda: wsgi_call(app, request())


def _ratio(timings: Mapping[str, Timing], part: str, whole: str, limit: float) -> Target:
    return Target(f"{part} / {whole}", timings[part].median / timings[whole].median, limit)


def starlette(rounds: int) -> Iterator[Outcome]:
    peers = {
        "bare Starlette": asgi_apps.bare_starlette(),
        TYPED: asgi_apps.typed_fastapi(),
        "fastapi-webmcp": asgi_apps.fastapi_webmcp()[0],
    }

    def beside_peers(app: Any, ours: Callable[[], Request], theirs: Callable[[], Request]) -> Any:
        contenders = {name: _asgi(peer, theirs) for name, peer in peers.items()}
        return race({US: _asgi(app, ours), **contenders}, rounds)

    app, roomy = asgi_apps.our_starlette(), asgi_apps.our_starlette(budget=2000)
    times = beside_peers(app, lambda: write(ours=True), lambda: write(ours=False))
    yield Outcome("A small write on Starlette", times, [_ratio(times, US, TYPED, 0.5)])
    times = beside_peers(roomy, lambda: search(72, TOOL), lambda: search(72, None))
    title = "72 rows, all delivered (budget 2,000)"
    yield Outcome(title, times, [_ratio(times, US, "fastapi-webmcp", 0.25)])
    rounds = max(rounds // 10, 3)
    times = beside_peers(app, lambda: search(10_000, TOOL), lambda: search(10_000, None))
    title = "10,000 rows under the default budget (different work: we send fewer rows)"
    yield Outcome(title, times, [_ratio(times, US, TYPED, 0.05)])


def wsgi_writes(rounds: int) -> Iterator[Outcome]:
    apps = {
        "bare Django": django_apps.bare(),
        "webmcp-django with a Form": django_apps.peer(),
        "bare Flask": flask_apps.bare(),
    }
    contenders = {name: _wsgi(app, lambda: write(ours=False)) for name, app in apps.items()}
    for name, app in (("Django", django_apps.ours()), ("Flask", flask_apps.ours())):
        contenders[f"{US} on {name}"] = _wsgi(app, lambda: write(ours=True))
    times = race(contenders, rounds)
    theirs = times["webmcp-django with a Form"].median - times["bare Django"].median
    targets = [
        Target(
            f"what we add on {name} / what webmcp-django adds",
            (times[f"{US} on {name}"].median - times[f"bare {name}"].median) / theirs,
            0.5,
        )
        for name in ("Django", "Flask")
    ]
    yield Outcome("A small write on Django and Flask", times, targets)


def people(rounds: int) -> Iterator[Outcome]:
    def page(app: Any, path: str) -> Callable[[], Call]:
        return _wsgi(app, lambda: Request("GET", path))

    for name, apps in (("Django", django_apps), ("Flask", flask_apps)):
        small, large = apps.ours(), apps.ours(actions=500, routes=1500)
        contenders = {
            "bare view": page(apps.bare(), "/hello"),
            "with the middleware": page(small, "/hello"),
            "template": page(small, "/untagged"),
            "with the tag": page(small, "/tagged"),
            "with the tag, large app": page(large, "/tagged"),
            "call": _wsgi(small, lambda: write(ours=True)),
            "call, large app": _wsgi(large, lambda: write(ours=True)),
        }
        times = race(contenders, rounds)
        tag = times["with the tag"].median - times["template"].median
        targets = [
            _ratio(times, "with the middleware", "bare view", 1.05),
            Target("microseconds for the tag with 10 tools", tag, 30),
            _ratio(times, "with the tag, large app", "with the tag", 1.05),
            _ratio(times, "call, large app", "call", 1.05),
        ]
        title = f"People's requests on {name}, and an app of 500 actions and 2,000 routes"
        yield Outcome(title, times, targets)


def scale(rounds: int) -> Iterator[Outcome]:
    lists = {f"{count:,} rows": shop.make_rows(count) for count in (1000, 1_000_000)}
    apps = {name: asgi_apps.our_starlette(rows=rows) for name, rows in lists.items()}
    times = race({name: _asgi(app, lambda: search(1, TOOL)) for name, app in apps.items()}, rounds)
    few, many = map(_peak_bytes, lists.values())
    targets = [
        _ratio(times, "1,000,000 rows", "1,000 rows", 2),
        Target("peak memory, 1,000,000 rows / 1,000 rows", many / few, 1.05),
    ]
    yield Outcome("Cost follows the budget", times, targets)


def _peak_bytes(rows: list[shop.Row]) -> int:
    tracemalloc.start()
    encode_reply({"result": rows}, 1000, origin="rows")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def footprint(_rounds: int) -> Iterator[Outcome]:
    targets = []
    for framework, (millis, megabytes) in footprints().items():
        targets.append(Target(f"milliseconds to import on {framework}", millis, 30))
        targets.append(Target(f"megabytes with the tokenizer on {framework}", megabytes, 40))
    yield Outcome("A fresh worker", {}, targets)


def the_rest(rounds: int) -> Iterator[Outcome]:
    contenders = {}
    for count in (1000, 10_000):
        rows = shop.make_rows(count)
        app = asgi_apps.our_starlette(rows=rows)
        (position,) = encode_reply({"result": rows}, 1000, origin="rows").cursors.values()
        state = Request("GET", "/", headers={"WebMCP": "state"})
        more = Request(
            "GET", "/search", headers={"WebMCP": f"call {TOOL}", "WebMCP-More": quote(position)}
        )
        contenders[f"state, {count:,} rows"] = _asgi(app, state._replace)
        contenders[f"continuation, {count:,} rows"] = _asgi(app, more._replace)
    yield Outcome("State and continuation on Starlette", race(contenders, rounds), [])

    many_faults = {**shop.THREE_FAULTS, **{f"extra_{number}": 1 for number in range(27)}}
    errors = {
        "3 faults": _asgi(app, lambda: post("/order", shop.THREE_FAULTS, "place_order")),
        "30 faults": _asgi(app, lambda: post("/order", many_faults, "place_order")),
    }
    yield Outcome("Errors on Starlette", race(errors, rounds, status=422), [])

    django = django_apps.ours()
    times: dict[str, Timing] = {}
    for count in (1000, 10_000):
        django_apps.stock_products(count)
        times |= race({f"queryset, {count:,} rows": _wsgi(django, lambda: search(1, TOOL))}, rounds)
    by_form = _wsgi(django, lambda: write(ours=True, path="/form", tool="add_by_form"))
    yield Outcome("Querysets and forms on Django", times | race({"form": by_form}, rounds), [])


WORKLOADS = {
    workload.__name__: workload
    for workload in (starlette, wsgi_writes, people, footprint, the_rest, scale)
}
