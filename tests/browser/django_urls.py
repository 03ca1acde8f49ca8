from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.template import engines
from django.urls import path
from django.views.decorators.cache import cache_page

from webmcp_surface import agent_action, agent_state

PAGE = '{% load webmcp %}<p id="live" data-agent-live></p>{% agent_surface %}'


def home(request):
    return HttpResponse(engines["django"].from_string(PAGE).render({}, request))


def sign_in_by_hand(request, name):
    login(request, User.objects.get_or_create(username=name)[0])
    return HttpResponse("Signed in")


@agent_action
def sign_in(request, name: str):
    """Sign in."""
    sign_in_by_hand(request, name)
    return name


@login_required
@agent_action
def save(request):
    """Write as the signed-in user."""
    request.session["saves"] = request.session.get("saves", 0) + 1
    return request.user.username


@agent_state
def account(request):
    return {"name": request.user.username, "saves": request.session.get("saves", 0)}


urlpatterns = [
    path("", home),
    path("cached", cache_page(600)(home)),
    path("as/<name>", sign_in_by_hand),
    path("sign-in", sign_in),
    path("save", save),
]
