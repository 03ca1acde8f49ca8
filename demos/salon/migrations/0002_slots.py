from django.apps.registry import Apps
from django.db import migrations

LABELS = ["Tue 10:00", "Tue 14:00", "Wed 11:00", "Thu 15:00", "Fri 09:00", "Fri 16:00"]


def add_slots(apps: Apps, schema_editor: object) -> None:
    slot = apps.get_model("salon", "Slot")
    slot.objects.bulk_create(slot(label=label) for label in LABELS)


class Migration(migrations.Migration):
    dependencies = [("salon", "0001_initial")]
    operations = [migrations.RunPython(add_slots)]
