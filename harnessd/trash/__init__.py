"""The trash: its format, and the one store that appends to it, rolls it over and reads it back."""
