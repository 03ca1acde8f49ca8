import os

from django.urls import path

from demos.salon import bench, views

urlpatterns = [
    path("", views.book, name="book"),
    path("bookings/", views.bookings, name="bookings"),
]
if os.environ.get("DEMO_BENCH") == "1":
    urlpatterns += [path("bench/reset", bench.reset), path("bench/check", bench.check)]
