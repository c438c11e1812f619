"""The disk cache of values per text, and the workers that fill it."""
