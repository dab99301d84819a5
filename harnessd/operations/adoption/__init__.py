"""Turning a folder of loose notes into themes: a survey, a proposal to edit, and its application."""
