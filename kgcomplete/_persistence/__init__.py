"""How public objects are pickled: public names, plain state, a format version and a checksum."""

from ._migrations import FORMAT_VERSION
from ._pickling import Saved, public
