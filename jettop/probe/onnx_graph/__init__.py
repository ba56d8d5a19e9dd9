"""Counts the operations of an ONNX model from its file alone, without running it or reading its weights."""

from .model import Count, Model, batch_size, has_images, load

__all__ = ["Count", "Model", "batch_size", "has_images", "load"]
