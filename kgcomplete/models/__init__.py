"""One package per scorer, and the entity features that they share."""

from ._features import EVIDENCE_TABLES
from ._metadata import METADATA_FEATURE, add_metadata_feature, encode_metadata
