"""Parsing with HanLP."""
