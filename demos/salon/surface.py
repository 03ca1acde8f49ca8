"""The salon's whole agent surface. Delete this file, and the site goes on without it."""

from django.http import HttpRequest
from django.urls import path

from demos.salon import urls, views
from demos.salon.forms import BookingForm
from demos.salon.models import free_slots
from webmcp_surface import agent_action, agent_state


@agent_state
def free_times(request: HttpRequest) -> list[str]:
    return [slot.label for slot in free_slots()]


@agent_state
def my_bookings(request: HttpRequest) -> list[dict[str, str]]:
    return [
        {"service": booking.service, "slot": booking.slot.label, "name": booking.name}
        for booking in views.own_bookings(request)
    ]


book = agent_action(
    views.book,
    form=BookingForm,
    name="book_appointment",
    description="Book a free time next week.",
    consequential=True,
)

# The first match wins, so the wrapped view stands in for the plain one.
urlpatterns = [path("", book, name="book"), *urls.urlpatterns]
