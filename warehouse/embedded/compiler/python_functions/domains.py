"""NET.PUBLIC_SUFFIX and NET.REG_DOMAIN, on the ICANN section of the list in the publicsuffixlist package."""

from functools import cache

from publicsuffixlist import PublicSuffixList


@cache
def _load_suffix_list() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False, only_icann=True)


def _encode_label(label: str) -> str:
    lowercase = label.encode().lower().decode()  # Changes only ASCII letters.
    return lowercase if lowercase.isascii() else f"xn--{lowercase.encode('punycode').decode()}"


def _find_suffix(host: str, extra_label_count: int) -> str | None:
    """Return the public suffix of `host` with `extra_label_count` more labels, in its original spelling."""
    name = host.removesuffix(".")
    labels = name.lstrip(".").split(".")
    suffix = all(labels) and _load_suffix_list().publicsuffix(".".join(map(_encode_label, labels)))
    if not suffix:
        return None
    label_count = suffix.count(".") + 1 + extra_label_count
    return ".".join(labels[-label_count:]) + host[len(name) :] if label_count <= len(labels) else None


def find_public_suffix(host: str) -> str | None:
    return _find_suffix(host, 0)


def find_registered_domain(host: str) -> str | None:
    return _find_suffix(host, 1)
