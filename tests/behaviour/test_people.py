"""The same views, used by a person."""


def test_a_form_post_is_validated_and_sent_back_to_its_page(client, token, site, ref):
    form = {
        "ref": ref,
        "email": "buyer@example.com",
        "address.city": "Bonn",
        "address.country": "DE",
    }
    headers = {**token, "Referer": f"{site.url}/shelf?page=2"}

    response = client.post("/order", data={**form, "submit": "Buy"}, headers=headers)

    assert (response.status_code, response.headers["location"]) == (303, "/shelf?page=2")
    assert site.runs(ref) == 1


def test_a_form_post_is_never_sent_back_to_another_site(client, token, ref):
    form = {"how": "nothing", "ref": ref}
    headers = {**token, "Referer": "https://elsewhere.example/"}
    assert client.post("/answer", data=form, headers=headers).headers["location"] == "/"


def test_data_is_whole_json(client, token, order):
    assert len(client.get("/items?start=100&utm_source=mail").json()) == 300
    assert len(client.get("/lazy").json()) == 60
    assert client.get("/account").json() == {"name": "Test Buyer"}
    assert client.post("/order", json=order, headers=token).json() == {
        "city": "Bonn",
        "quantity": 1,
    }


def test_a_response_is_untouched(client, token):
    response = client.post("/answer", data={"how": "reply"}, headers=token)
    assert response.headers["location"] == "/shelf"
    assert client.post("/answer", data={"how": "409"}, headers=token).text == "Text of the error"


def test_invalid_input_gets_a_page_that_lists_the_problems(client, token, site, ref):
    response = client.post("/order", data={"ref": ref, "email": "nope"}, headers=token)

    assert response.status_code == 422
    assert "<li>email: must be an email address</li>" in response.text
    assert site.runs(ref) == 0


def test_a_refusal_is_shown_as_text(client, token):
    response = client.post("/answer", data={"how": "refusal"}, headers=token)
    assert response.status_code == 409
    assert "Not &lt;b&gt;today&lt;/b&gt;." in response.text


def test_on_invalid_renders_problems_and_refusals(client, token):
    assert client.post("/basket", data={"ref": "x"}, headers=token).text == "Try again: ['item']"
    assert client.post("/basket", data={"item": "sold"}, headers=token).text == "Try again: ['']"
