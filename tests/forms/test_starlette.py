import pytest
import wtforms
from jinja2 import DictLoader, Environment
from starlette.applications import Starlette
from starlette.responses import RedirectResponse
from starlette.routing import Route
from starlette.templating import Jinja2Templates
from starlette.testclient import TestClient

from tests.forms.support import schema_of
from webmcp_surface import agent_action
from webmcp_surface.integrations.starlette import WebMCP
from webmcp_surface.testing import AgentClient


class Note(wtforms.Form):
    text = wtforms.StringField(validators=[wtforms.validators.Length(max=5)])
    folder = wtforms.SelectField(choices=lambda: ["inbox", "done"])


@pytest.mark.parametrize("checks_method", [True, False])
def test_a_wtforms_view(checks_method):
    pages = {"page": "{% for field in form %}{{ field() }}{% endfor %}{{ agent_surface() }}"}
    templates = Jinja2Templates(env=Environment(loader=DictLoader(pages), autoescape=True))
    saved = []

    async def home(request):
        return templates.TemplateResponse(request, "page")

    async def edit(request):
        form = Note(await request.form() or None, folder="done")
        if (request.method == "POST" or not checks_method) and form.validate():
            saved.append(form.data)
            return RedirectResponse("/", 303)
        return templates.TemplateResponse(request, "page", {"form": form})

    action = agent_action(edit, name="do", description="Do it.", form=Note)
    app = Starlette(routes=[Route("/", home), Route("/edit", action, methods=["GET", "POST"])])
    WebMCP(app, templates, providers=[])
    with TestClient(app) as client:
        agent = AgentClient(client).open("/")
        assert ("enum" in schema_of(agent)["properties"]["folder"]) is checks_method
        assert list(agent.call("do", text="Too long")["problems"]) == ["text"]
        assert agent.call("do", text="Hi") == {"result": None}
    assert saved == [{"text": "Hi", "folder": "done"}]
