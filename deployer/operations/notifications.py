"""Sends notifications through Apprise. Its URLs contain secrets, so no message or log includes one."""

import os

from data_ocean.errors import ConfigError, Diagnostic, OceanError

URLS_VARIABLE = "OCEAN_NOTIFY_URLS"


class Notifier:
    """The services in OCEAN_NOTIFY_URLS, a list of Apprise URLs separated by whitespace.

    Raises ConfigError if Apprise is not installed, or if the variable is empty or has an invalid URL.
    """

    def __init__(self) -> None:
        try:
            import apprise
        except ImportError:
            message = "--notify requires the package apprise."
            raise ConfigError(
                Diagnostic(message, hint="Install Data Ocean with the extra `notify`.")
            ) from None
        hint = "Set it to Apprise URLs separated by spaces, such as slack://TOKEN_A/TOKEN_B/TOKEN_C."
        if not (urls := os.environ.get(URLS_VARIABLE, "").split()):
            raise ConfigError(Diagnostic(f"--notify requires {URLS_VARIABLE}.", hint=hint))
        self._services = []
        for number, url in enumerate(urls, 1):
            services = apprise.Apprise()
            if not services.add(url.rstrip(",")):
                raise ConfigError(Diagnostic(f"URL {number} of {URLS_VARIABLE} is not valid.", hint=hint))
            self._services.append(services)

    def send_alert(self, title: str, body: str) -> None:
        """Send the plain text `body` to every service. Raises OceanError afterwards if any failed."""
        failed_numbers = [
            str(number)
            for number, services in enumerate(self._services, 1)
            if not services.notify(body, title, notify_type="failure", body_format="text")
        ]
        if failed_numbers:
            message = f"The notification to URL {' and '.join(failed_numbers)} of {URLS_VARIABLE} failed."
            raise OceanError(Diagnostic(message, hint="Test that URL with `apprise -vv --body test URL`."))
