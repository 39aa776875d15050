"""Fake source servers, sample data and the demo."""
