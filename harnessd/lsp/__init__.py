"""`harnessd lsp`: filing, hints, completion and hover in any editor that speaks the Language Server Protocol."""
