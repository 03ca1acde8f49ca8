import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest
from playwright.sync_api import expect

from demos.serving import serve_demo
from tests.support.servers import serve_redis

ANSWER = "Wren 75 Wireless Keyboard"
WANTED = {"query": "wireless keyboard", "min_rating": 4.5, "in_stock": True, "sort": "cheapest"}
ADDRESS = {"street": "1 Test Street", "city": "Testville", "postal_code": "01234", "country": "GB"}
BUYER = {"name": "Test Buyer", "email": "buyer@example.com", "address": ADDRESS}
CHECKOUT = {"name": BUYER["name"], "email": BUYER["email"]} | {
    f"address.{key}": value for key, value in ADDRESS.items()
}
ORDER = {"id": 1, **BUYER, "items": [{"id": 37, "name": ANSWER, "quantity": 1}], "total": 79.99}


@pytest.fixture(scope="module")
def server():
    with serve_demo("catalog") as url:
        yield url


@pytest.fixture
def shop(server):
    httpx2.post(f"{server}/bench/reset").raise_for_status()
    return server


def orders(shop):
    return httpx2.get(f"{shop}/bench/check").json()["orders"]


def names_found(shop, filters):
    return re.findall(r"<h2><a [^>]+>([^<]+)", httpx2.get(shop, params=filters).text)


def test_an_agent_buys_the_keyboard_while_the_tab_follows(shop, tab):
    page = tab.open(shop).page
    assert set(tab.tools()) == {
        *("search_products", "get_product", "add_to_cart", "remove_from_cart", "place_order"),
        "get_page_state",
    }

    found = tab.call("search_products", WANTED)["result"]
    best = dict(zip(found["columns"].split(","), found["rows"][0].split(","), strict=True))
    assert best["name"] == ANSWER
    assert page.get_by_role("article").count() == len(found["rows"]) == 4
    assert page.get_by_label("Rating").input_value() == "4.5"
    assert "min_rating=4.5" in page.url

    assert tab.call("add_to_cart", product_id=int(best["id"]))["result"]["total"] == 79.99
    assert tab.call("place_order", BUYER)["result"] == {"order": 1, "total": 79.99}
    expect(page.get_by_role("main")).to_contain_text(
        re.compile(rf"Order confirmed.*{ANSWER}\s+\$79\.99", re.DOTALL)
    )
    assert orders(shop) == [ORDER]


def test_a_malformed_email_is_named_and_orders_nothing(shop, tab):
    tab.open(f"{shop}/cart").call("add_to_cart", product_id=37)
    reply = tab.call("place_order", BUYER, email="buyer.example.com")
    assert (reply["error"], list(reply["problems"])) == ("invalid_input", ["email"])
    assert orders(shop) == []
    assert tab.call("get_page_state")["result"]["cart"]["total"] == 79.99


def test_an_agent_browses_and_changes_its_mind(shop, tab):
    tab.open(f"{shop}/product?product_id=1")
    assert tab.call("get_product", product_id=37)["result"]["name"] == ANSWER
    assert tab.call("get_product", product_id=999)["error"] == "not_found"
    assert "sold out" in tab.call("add_to_cart", product_id=7)["message"]
    tab.call("add_to_cart", product_id=37, quantity=80)
    assert "Only 80" in tab.call("add_to_cart", product_id=37)["message"]
    assert tab.call("remove_from_cart", product_id=37)["result"] == {"items": [], "total": 0}
    assert "empty" in tab.call("place_order", BUYER)["message"]


def test_a_broad_search_is_cut_and_can_be_continued(shop, tab):
    *rows, marker = tab.open(shop).call("search_products")["result"]["rows"]
    left, cursor = re.fullmatch(r"\+(\d+) more \(more=(\S+)\)", marker).groups()
    assert len(rows) + int(left) == 72
    following = tab.call("get_page_state", more=cursor)["result"]["rows"]
    assert following[0].startswith(f"{len(rows) + 1},")


def test_a_person_buys_without_webmcp_or_javascript(shop, plain_browser):
    with plain_browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(shop)
        page.get_by_role("searchbox").fill("Wireless keyboard")
        page.get_by_label("Rating").select_option("4.5")
        page.get_by_label("Sort by").select_option("cheapest")
        page.get_by_label("In stock only").check()
        page.get_by_role("button", name="Apply").click()
        page.wait_for_url("**/?query=*")
        page.get_by_role("button", name="Add to cart").first.click()

        page.get_by_label("Country").select_option("GB")
        for label, text in {
            "Name": "Test Buyer",
            "Email": "buyer@example",
            "Street": "1 Test Street",
            "City": "Testville",
            "Postal code": "01234",
        }.items():
            page.get_by_label(label).fill(text)
        page.get_by_role("button", name="Place order").click()
        expect(page.get_by_role("alert")).to_contain_text("Email")

        # The other fields kept what was typed.
        page.get_by_label("Email").fill("buyer@example.com")
        page.get_by_role("button", name="Place order").click()
        expect(page.get_by_role("heading")).to_have_text("Order confirmed")
    assert orders(shop) == [ORDER]


@pytest.mark.parametrize(
    ("slip", "near_miss"),
    [
        ({"in_stock": False}, "Finch 60 Wireless Keyboard"),
        ({"min_rating": 4.4}, "Slate Wireless Keyboard"),
        ({"query": "keyboard"}, "Forge 87 Wired Keyboard"),
        ({"query": "wireless"}, "Pebble Wireless Mouse"),
        ({"sort": "top_rated"}, "Atlas 98 Wireless Keyboard"),
    ],
)
def test_each_condition_rules_out_a_near_miss(shop, slip, near_miss):
    assert names_found(shop, WANTED | slip)[0] == near_miss


def test_ten_times_the_products_have_the_same_answer():
    with serve_demo("catalog", env={"CATALOG_SCALE": "10", "DEMO_BENCH": "0"}) as shop:
        assert len(set(names_found(shop, {}))) == 720
        assert names_found(shop, WANTED)[0] == ANSWER
        assert httpx2.post(f"{shop}/bench/reset").status_code == 404


def test_the_tree_is_about_33000_characters(shop, plain_browser):
    with plain_browser.new_page() as page:
        page.goto(shop)
        assert page.get_by_role("article").count() == 72
        assert len(page.aria_snapshot(mode="ai")) == pytest.approx(33_000, rel=0.05)


def test_a_receipt_is_for_its_buyer_alone(shop):
    with httpx2.Client(base_url=shop) as buyer, httpx2.Client(base_url=shop) as other:
        for client in (buyer, other):
            client.post("/cart/add", data={"product_id": 37})
        receipt = buyer.post("/orders", data=CHECKOUT).headers["location"]
        assert ANSWER in buyer.get(receipt).text
        assert other.get(receipt).status_code == 404
    assert httpx2.get(shop + receipt).status_code == 404


@pytest.mark.parametrize("path", ["/product?product_id=", "/orders/"])
def test_a_huge_id_is_not_found(shop, path):
    assert httpx2.get(f"{shop}{path}{10**30}").status_code == 404


def test_workers_share_carts_and_never_oversell():
    with ExitStack() as stack:
        env = {"DEMO_REDIS_URL": stack.enter_context(serve_redis())}
        shop = stack.enter_context(serve_demo("catalog", "--workers", "2", env=env))
        options = {"base_url": shop, "headers": {"Connection": "close"}, "timeout": 90}
        buyers = [stack.enter_context(httpx2.Client(**options)) for _ in range(24)]
        for buyer in buyers:
            # Product 41 has ten in stock.
            assert buyer.post("/cart/add", data={"product_id": 41}).status_code == 303
        with ThreadPoolExecutor(len(buyers)) as pool:
            answers = list(pool.map(lambda buyer: buyer.post("/orders", data=CHECKOUT), buyers))
        assert sum(answer.status_code == 303 for answer in answers) == len(orders(shop)) == 10
        assert sum("is sold out" in answer.text for answer in answers) == 14


def test_every_link_keeps_a_path_prefix():
    with (
        serve_demo("catalog", "--root-path", "/shop") as shop,
        httpx2.Client(base_url=shop) as buyer,
    ):
        links = [buyer.post("/cart/add", data={"product_id": 37}).headers["location"]]
        pages = [buyer.get(path).text for path in ("/", "/product?product_id=37", "/cart")]
        links.append(buyer.post("/orders", data=CHECKOUT).headers["location"])
        pages.append(buyer.get("/orders/1").text)
    links += re.findall(r'(?:href|src|action)="(?!#|data:)([^"]*)', "".join(pages))
    assert len(links) > 72
    assert [link for link in links if not link.startswith("/shop/")] == []
