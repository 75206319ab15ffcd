"""The forms of a case and of a set: from a set's file to a form's values, and back."""
