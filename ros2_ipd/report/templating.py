"""The templates of all pages, in which text is escaped, and the colours of the two sides."""

import base64

from jinja2 import Environment, PackageLoader

REAL, SIM, MUTED = "#1f5fa8", "#d9730d", "#6b7280"
TEMPLATES = Environment(loader=PackageLoader("ros2_ipd.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()
