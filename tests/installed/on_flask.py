import sys

import flask

from webmcp_surface import agent_action
from webmcp_surface.integrations.flask import WebMCP

app = flask.Flask(__name__)
WebMCP(app)


@app.get("/")
def home():
    return flask.render_template_string("<!doctype html>{{ agent_surface() }}")


@app.post("/count")
@agent_action
def count_to(last: int):
    """Count from one."""
    return list(range(1, last + 1))


app.run(port=int(sys.argv[1]))
