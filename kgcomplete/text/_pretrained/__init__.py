"""Pretrained encoders and word vectors, each at a recorded revision."""
