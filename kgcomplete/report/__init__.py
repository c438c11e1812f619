"""The page on which people judge suggestions."""

from ._page import MIN_PROBABILITY, check_review_size, select_worth_reading, write_review
lazy from ._quality import format_report
