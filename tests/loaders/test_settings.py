import json
from base64 import b64decode, b64encode, urlsafe_b64encode
from html import escape
from random import Random
from urllib.parse import quote, quote_plus

import pytest

from loaders.settings import Redactor

ENCODERS = [str, quote, quote_plus, escape, json.dumps, repr, lambda text: text.encode().hex()]


def generate_secrets(count):
    rng = Random(0)
    alphabet = "abcXYZ0189 <&>\"'/\\+=%?é~"
    return ["k" + "".join(rng.choices(alphabet, k=rng.randint(6, 30))) + "k" for _ in range(count)]


def redact_secret(secret, text):
    redactor = Redactor()
    redactor.add_secret(secret)
    return redactor.redact(text)


@pytest.mark.parametrize("encode", ENCODERS)
def test_escaped_secret_is_redacted(encode):
    for secret in generate_secrets(50):
        assert redact_secret(secret, f"got {encode(secret)}.") in ("got ***.", 'got "***".', "got '***'.")


@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode])
@pytest.mark.parametrize("prefix", ["", "u:", "us:", "use:"])
def test_secret_at_any_offset_in_base64_is_redacted(encode, prefix):
    for secret in generate_secrets(50):
        credentials = encode(f"{prefix}{secret}".encode()).decode()
        assert redact_secret(secret, f"Basic {credentials}, denied") == "Basic ***, denied"


def test_unrelated_base64_is_preserved():
    text = b64encode(b"nothing that is secret").decode()
    assert b64decode(redact_secret("correct horse", text)) == b"nothing that is secret"


def test_loader_lists_all_missing_settings_at_once(project):
    error = project.run_loaders("meteologica", exit_code=1).stderr
    assert error.count("Error:") == 1
    assert "source meteologica lacks url, password." in error
