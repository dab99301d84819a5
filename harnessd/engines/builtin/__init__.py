"""The `builtin` kind of engine, which works offline and never rewords."""
