"""Training and measuring the model behind the `builtin` engine. Not part of the installed package."""
