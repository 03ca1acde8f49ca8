import datetime
import enum
import json
from decimal import Decimal
from types import SimpleNamespace

import flask
import pytest
import wtforms as w
from flask.views import MethodView
from flask_wtf import CSRFProtect, FlaskForm
from wtforms.validators import DataRequired, Length, NumberRange, Optional

from tests.forms.support import flask_page, flask_publish, schema_of
from webmcp_surface import agent_action, agent_state
from webmcp_surface.integrations.flask import WebMCP
from webmcp_surface.testing import AgentClient

MEMBERS = [(1, "Secret one"), (2, "Secret two")]

# WTForms 3.3 would rather have its own class than pairs, which most apps still use.
pytestmark = pytest.mark.filterwarnings("ignore:Passing SelectField choices:DeprecationWarning")


class Bill(FlaskForm):
    what = w.StringField("What for?", [DataRequired(), Length(max=20)], description="Be brief.")
    amount = w.DecimalField(validators=[DataRequired(), NumberRange(min=0)])
    day = w.DateField(format="%d.%m.%Y", validators=[Optional()])
    kind = w.RadioField(choices=["cost", "refund"], default="cost")
    payer = w.SelectField(coerce=int, choices=lambda: MEMBERS, validators=[DataRequired()])
    owers = w.SelectMultipleField(coerce=int, choices=lambda: MEMBERS)
    paid = w.BooleanField()
    origin = w.HiddenField(default="web")
    save = w.SubmitField()
    save_and_add = w.SubmitField()


@pytest.fixture
def bill():
    return SimpleNamespace(
        what="Dinner",
        amount=Decimal("1.005"),
        day=datetime.date(2027, 2, 3),
        kind="refund",
        payer=2,
        owers=[1, 2],
        paid=True,
        origin="import",
        save=False,
        save_and_add=False,
    )


def editing(record, form_class=Bill, **options):
    def view():
        form = form_class(obj=record, **options)
        if form.validate_on_submit():
            form.populate_obj(record)
            return flask.redirect("/")
        return flask_page(form)

    return view


def test_the_schema(app):
    agent = flask_publish(app, editing(None), form=Bill)
    members = "1=Secret one, 2=Secret two"
    assert "Secret" not in agent.html
    assert schema_of(agent) == {
        "type": "object",
        "properties": {
            "what": {"type": "string", "maxLength": 20, "description": "What for? Be brief."},
            "amount": {"type": "number", "minimum": 0},
            "day": {"type": "string", "format": "date"},
            "kind": {"type": "string", "enum": ["cost", "refund"]},
            "payer": {"type": "integer", "description": members},
            "owers": {"type": "array", "items": {"type": "integer"}, "description": members},
            "paid": {"type": "boolean"},
        },
        "required": ["what", "amount", "payer"],
    }


@pytest.mark.parametrize("csrf", ["form", "extension", "off"])
@pytest.mark.parametrize("methods", [("GET", "POST"), ("POST",)])
@pytest.mark.parametrize("prefix", ["", "bill"])
def test_editing_one_field_changes_no_other(app, bill, csrf, methods, prefix):
    app.config["WTF_CSRF_ENABLED"] = csrf != "off"
    if csrf == "extension":
        CSRFProtect(app)
    before = vars(bill) | {"save": True}
    agent = flask_publish(app, editing(bill, prefix=prefix), methods=methods, form=Bill)
    assert agent.call("do", what="Supper") == {"result": None}
    assert vars(bill) == before | {"what": "Supper"}
    agent.call("do", paid=False, owers=[], day="2027-12-01", amount=2.5)
    changed = (bill.paid, bill.owers, bill.day, bill.amount)
    assert changed == (False, [], datetime.date(2027, 12, 1), Decimal("2.5"))


def test_a_person_still_needs_the_token(app, bill):
    agent = flask_publish(app, editing(bill), form=Bill)
    agent.call("do", what="Supper")
    agent.client.post("/do", data={"what": "Lunch", "amount": "1", "payer": "1"})
    assert bill.what == "Supper"


def test_values_that_the_view_fills_in_on_get_are_kept(app):
    saved = []

    def view():
        form = Bill()
        if form.validate_on_submit():
            saved.append((form.what.data, form.paid.data, form.save.data, form.save_and_add.data))
            return flask.redirect("/")
        form.what.data, form.paid.data = "Filled", True
        return flask_page(form)

    flask_publish(app, view, form=Bill, fixed={"save_and_add": True}).call("do", amount=1, payer=1)
    assert saved == [("Filled", True, False, True)]


def test_a_value_that_is_no_longer_a_choice_is_not_dropped(app, bill):
    bill.owers = [1, 3]
    reply = flask_publish(app, editing(bill), form=Bill).call("do", what="Supper")
    assert (list(reply["problems"]), bill.owers) == (["owers"], [1, 3])


def test_a_choice_that_is_coerced_to_an_object_is_kept(app):
    class Speed(enum.Enum):
        SLOW = "slow"
        FAST = "fast"

    class Delivery(FlaskForm):
        speed = w.SelectField(choices=["slow", "fast"], coerce=Speed)
        note = w.StringField()

    record = SimpleNamespace(speed=Speed.FAST, note="")
    flask_publish(app, editing(record, Delivery), form=Delivery).call("do", note="Ring")
    assert vars(record) == {"speed": Speed.FAST, "note": "Ring"}


def test_errors_become_hints(app, bill):
    class Sum(w.StringField):
        def process_formdata(self, values):
            self.data = None
            raise ValueError("Not a sum.")

    class Checked(Bill):
        total = Sum(validators=[DataRequired()])

        def validate(self, extra_validators=None):
            super().validate(extra_validators)
            self.form_errors.append("The books are closed.")
            return False

    agent = flask_publish(app, editing(bill, Checked), form=Checked)
    assert agent.call("do", what="", payer=5, total="1+")["problems"] == {
        "what": "This field is required.",
        "payer": "Not a valid choice. (must be one of 1=Secret one, 2=Secret two)",
        "total": "Not a sum.",
        "arguments": "The books are closed.",
    }


class Line(FlaskForm):
    sku = w.StringField(validators=[DataRequired()])
    count = w.IntegerField(default=1, validators=[NumberRange(min=1)])


class Basket(FlaskForm):
    first = w.FormField(Line)
    lines = w.FieldList(w.FormField(Line), max_entries=2)
    tags = w.FieldList(w.StringField())


@pytest.mark.parametrize("methods", [("GET", "POST"), ("POST",)])
def test_nested_forms_and_lists(app, methods):
    saved = []

    def view():
        form = Basket(data={"first": {"sku": "a", "count": 5}, "tags": ["x", "y"]})
        if form.validate_on_submit():
            rows = [form.first.data, *form.lines.data]
            saved.append([*((row["sku"], row["count"]) for row in rows), form.tags.data])
            return flask.redirect("/")
        return flask_page(form)

    agent = flask_publish(app, view, methods=methods, form=Basket)
    line = schema_of(agent)["properties"]["lines"]["items"]
    assert (list(line["properties"]), line["required"]) == (["sku", "count"], ["sku"])
    wrong = agent.call("do", lines=[{"sku": "b"}, {"sku": "c", "count": 0}])
    assert wrong["problems"] == {"lines.1.count": "Number must be at least 1."}
    too_many = agent.call("do", lines=[{"sku": "b"}] * 3)
    assert too_many["problems"] == {"lines": "must be an array, at most 2 items"}
    agent.call("do", first={"count": 6}, lines=[{"sku": "b"}])
    assert saved == [[("a", 6), ("b", 1), ["x", "y"]]]


def test_another_form_on_the_page_is_not_made_valid(app):
    class Close(FlaskForm):
        pass

    class Rename(FlaskForm):
        name = w.StringField(validators=[DataRequired()])

    done = []

    def view():
        for form in (Close(prefix="close"), Rename(name="Kept"), Line()):
            if form.validate_on_submit():
                done.append(type(form))
                return flask.redirect("/")
        return flask_page(form)

    assert flask_publish(app, view, form=Line).call("do", sku="a") == {"result": None}
    assert done == [Line]


def test_a_guard_inside_the_view_keeps_choices_from_others(app):
    def view():
        form = Bill()
        return flask_page(form) if "user" in flask.session else flask.redirect("/login")

    agent = flask_publish(app, view, form=Bill, fields=["payer"])
    reply = agent.call("do", payer=9)
    assert reply["error"] == "login_required"
    assert "Secret" not in json.dumps([agent.tools(), reply])


def test_a_look_leaves_messages_and_the_session_alone(app, bill):
    def view():
        if flask.request.method == "GET":
            flask.get_flashed_messages()
            flask.session.setdefault("looks", []).append(1)
            flask.flash("Only on the form's page", "error")
        return editing(bill)()

    agent = flask_publish(app, view, form=Bill)
    with agent.client.session_transaction() as session:
        session.update(_flashes=[("message", "Waiting")], looks=[])
    assert agent.open("/").call("do", what="Supper") == {"result": None}
    with agent.client.session_transaction() as session:
        assert (session["_flashes"], session["looks"]) == ([("message", "Waiting")], [])


def test_a_page_that_fails_halfway_does_not_lose_values(app):
    posts = []

    def view():
        form = Bill()
        if flask.request.method == "GET":
            raise ConnectionError
        posts.append(form)

    reply = flask_publish(app, view, form=Bill).call("do", what="Supper")
    assert (reply["error"], posts) == ("server_error", [])


@pytest.mark.parametrize("style", ["wrapped", "method", "decorators", "two functions", "async"])
def test_other_shapes_of_view(app, style):
    saved = []
    publish = agent_action(name="do", description="Do it.", form=Line)

    def show(self=None):
        return flask_page(Line(count=7))

    def store(self=None):
        form = Line()
        saved.append(form.validate() and form.count.data)
        return flask.redirect("/")

    async def both():
        return show() if flask.request.method == "GET" else store()

    class LineView(MethodView):
        decorators = [publish] if style == "decorators" else []
        get = show
        post = publish(store) if style == "method" else store

    if style == "two functions":
        app.get("/line")(show)
        app.post("/line")(publish(store))
    else:
        view = both if style == "async" else LineView.as_view("line")
        view = publish(view) if style in ("wrapped", "async") else view
        app.add_url_rule("/line", view_func=view, methods=["GET", "POST"])
    agent = AgentClient(app.test_client()).open("/")
    assert schema_of(agent)["required"] == ["sku"]
    agent.call("do", sku="a")
    assert saved == [7]


def test_a_third_party_blueprint_that_takes_its_path_parameter_away():
    theirs, bills = flask.Blueprint("theirs", __name__, url_prefix="/<project>"), {1: "a", 2: "b"}

    @theirs.url_value_preprocessor
    def pull(endpoint, values):
        if values.pop("project") != "mine":
            flask.abort(403)

    @theirs.get("/")
    def listing():
        return flask.render_template_string("<html>{{ bills }}</html>", bills=bills)

    @theirs.post("/delete/<int:bill_id>")
    def delete(bill_id):
        if FlaskForm().validate() and bills.pop(bill_id, None):
            flask.flash("Deleted")
        return flask.redirect("/mine/")

    @agent_state
    def ids(context, project):
        return [project, *context["bills"]]

    app = flask.Flask("theirs")
    app.secret_key = "test"
    app.register_blueprint(theirs)
    WebMCP(app, inject=["theirs.listing"], providers=[ids])
    app.view_functions["theirs.delete"] = agent_action(delete, description="Delete a bill.")

    agent = AgentClient(app.test_client()).open("/mine/")
    assert list(schema_of(agent, "delete")["properties"]) == ["bill_id"]
    assert agent.call("delete", bill_id=9)["error"] == "outcome_unknown"
    assert agent.call("delete", bill_id=1)["state"] == {"ids": ["mine", 2]}


def test_a_plain_flash_beside_the_same_form_is_unconfirmed(app):
    def view():
        form = Line()
        if form.validate_on_submit():
            flask.flash("Out of stock")
        return flask_page(form)

    reply = flask_publish(app, view, form=Line).call("do", sku="a")
    assert (reply["error"], reply["messages"][0]["text"]) == ("outcome_unknown", "Out of stock")


def test_lazy_labels_follow_the_request(app):
    class Lazy:
        def __str__(self):
            return flask.request.args.get("language", "")

    class Named(FlaskForm):
        name = w.StringField(Lazy())

    agent = flask_publish(app, lambda: "", methods=["POST"], form=Named)
    for language in ("Deutsch", "Suomi"):
        schema = schema_of(agent.open(f"/?language={language}"))
        assert schema["properties"]["name"]["description"] == language
