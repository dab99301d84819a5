"""The main job: batches of drafts, planned, checked, and filed or transferred."""
