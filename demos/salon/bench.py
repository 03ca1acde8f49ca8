"""Let a benchmark clear and check the bookings. These views have no guard."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from demos.salon.models import Booking


@csrf_exempt
@require_POST
def reset(request: HttpRequest) -> JsonResponse:
    Booking.objects.all().delete()
    return check(request)


def check(request: HttpRequest) -> JsonResponse:
    bookings = [
        {"service": each.service, "slot": each.slot.label, "name": each.name, "email": each.email}
        for each in Booking.objects.select_related("slot")
    ]
    return JsonResponse({"bookings": bookings})
