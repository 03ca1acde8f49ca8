"""A slot has at most one booking. The database enforces it, so it holds across workers."""

from django.db import models


class Service(models.TextChoices):
    HAIRCUT = "haircut"
    COLOUR = "colour"
    BLOWOUT = "blowout"


class Slot(models.Model):
    label = models.CharField(max_length=20, unique=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.label


class Booking(models.Model):
    slot = models.OneToOneField(Slot, on_delete=models.PROTECT)
    service = models.CharField(max_length=20, choices=Service.choices)
    name = models.CharField(max_length=100)
    email = models.EmailField()

    class Meta:
        ordering = ["slot"]


def free_slots() -> models.QuerySet[Slot]:
    return Slot.objects.filter(booking=None)
