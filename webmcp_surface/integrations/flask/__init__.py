"""Flask: `WebMCP(app)`, or `WebMCP().init_app(app)`."""

from typing import Any

import click
import flask
from flask.cli import with_appcontext

from webmcp_surface.errors import DeclarationError
from webmcp_surface.exchange import Exchange, current
from webmcp_surface.integrations._shared import jinja_tag
from webmcp_surface.integrations.flask.exchange import FlaskExchange
from webmcp_surface.integrations.flask.middleware import install
from webmcp_surface.integrations.flask.routing import routes_of
from webmcp_surface.listing import listing
from webmcp_surface.settings import Settings
from webmcp_surface.state import claim_site
from webmcp_surface.surface import Surface

__all__ = ["WebMCP"]

_PREFIX = "WEBMCP_"


class WebMCP:
    """Publish an app's actions and state. `WEBMCP_*` keys in its config override `settings`."""

    def __init__(self, app: flask.Flask | None = None, **settings: Any) -> None:
        self._settings = settings
        if app is not None:
            self.init_app(app)

    def init_app(self, app: flask.Flask) -> None:
        if "webmcp" in app.extensions:
            raise DeclarationError(f"WebMCP is already set up on the app {app.name!r}.")
        Settings.read(self._settings)
        surface = app.extensions["webmcp"] = Surface(
            lambda: self._read_settings(app),
            lambda: routes_of(app),
            site=claim_site(),
            is_debug=lambda: app.debug,
            has_csrf_check=lambda: "csrf" in app.extensions,
        )
        self._read_settings(app)
        install(app, surface)
        app.add_template_global(jinja_tag(_exchange_for), "agent_surface")
        app.cli.add_command(_list_actions)

    def _read_settings(self, app: flask.Flask) -> Settings:
        values = {_spell(name): value for name, value in self._settings.items()}
        values |= {key: value for key, value in app.config.items() if key.startswith(_PREFIX)}
        return Settings.read(values, _spell)


@click.command("webmcp")
@with_appcontext
def _list_actions() -> None:
    """List each WebMCP action with its route, hints and token cost."""
    try:
        click.echo(listing(flask.current_app.extensions["webmcp"]))
    except DeclarationError as error:
        raise click.ClickException(str(error)) from None


def _spell(name: str) -> str:
    return _PREFIX + name.upper()


def _exchange_for(_request: object) -> Exchange | None:
    exchange = current.get()
    if exchange is None and flask.has_request_context():
        # A streamed template renders after the app has returned.
        return FlaskExchange(flask.current_app.extensions["webmcp"], flask.request.environ)
    return exchange
