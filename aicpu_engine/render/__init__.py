"""Answers for people and spreadsheets: tables, CSV and the page."""
