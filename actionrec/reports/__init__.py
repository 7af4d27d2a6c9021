"""Artifacts for people and other programs: tables, pages, pictures and exports."""
