"""Extracts the content of a report file without a browser."""

import json
import re


def read_page_data(file):
    """Return the JSON data that the page's scripts read."""
    return json.loads(re.search(r'id="data">(.*?)</script>', file.read_text(encoding="utf-8"))[1])


def read_page_markup(file):
    """Return the HTML before the first script."""
    return file.read_text(encoding="utf-8").partition("<script")[0]
