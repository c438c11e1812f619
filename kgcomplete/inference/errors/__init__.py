"""The known facts that are likeliest to be wrong."""

from ._find import find_errors
