"""Coverage-guided fuzzing of the parsers. `make fuzz` runs it; `make test` replays its seeds and its finds."""
