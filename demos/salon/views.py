"""Ordinary Django views. A visitor sees only the bookings that their session made."""

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from demos.salon.forms import TAKEN, BookingForm
from demos.salon.models import Booking, free_slots


def own_bookings(request: HttpRequest) -> QuerySet[Booking]:
    return Booking.objects.filter(pk__in=request.session.get("bookings", [])).select_related("slot")


def book(request: HttpRequest) -> HttpResponse:
    form = BookingForm(request.POST if request.method == "POST" else None, label_suffix="")
    if form.is_valid():
        try:
            with transaction.atomic():
                booking = Booking.objects.create(**form.cleaned_data)
        except IntegrityError:
            # Someone else took the slot after the form had checked it.
            form.add_error("slot", TAKEN)
        else:
            request.session["bookings"] = [*request.session.get("bookings", []), booking.pk]
            return redirect("bookings")
    context = {"form": form, "full": not free_slots().exists(), "bookings": own_bookings(request)}
    return render(request, "salon/book.html", context)


def bookings(request: HttpRequest) -> HttpResponse:
    return render(request, "salon/bookings.html", {"bookings": own_bookings(request)})
