"""Scoring an engine through real passes. Writes only in a scratch folder, and no case here is ever trained on."""
