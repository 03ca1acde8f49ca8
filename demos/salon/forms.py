from django import forms

from demos.salon.models import Service, free_slots

TAKEN = "That time is not free. Pick another."


class BookingForm(forms.Form):
    service = forms.ChoiceField(choices=Service.choices)
    slot = forms.ModelChoiceField(
        free_slots(),
        label="Time",
        to_field_name="label",
        empty_label=None,
        error_messages={"invalid_choice": TAKEN},
    )
    name = forms.CharField(max_length=100, widget=forms.TextInput({"autocomplete": "name"}))
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "email"}))
