"""Users' text, made safe to store and to print."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_UNDECODED = range(0xDC80, 0xDD00)  # how Python holds the bytes of a file name that is not UTF-8


def printable(text: object) -> str:
    """Spell out a terminal's control codes, and bytes that are not UTF-8, as in `gr\\xfcn`."""
    return _CONTROL.sub(_spelt_out, str(text))


def _spelt_out(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\x{code & 0xFF:02x}" if code <= 0xFF or code in _UNDECODED else f"\\u{code:04x}"
