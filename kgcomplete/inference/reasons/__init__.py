"""What speaks for and against a triple, in words that can be checked against the graph."""

from ._finder import ReasonFinder
from ._reason import Reason, format_fact, format_rule, get_names
