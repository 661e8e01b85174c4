"""Images in, pixels out; and back."""
