"""Segmenting films with an exported model, on ONNX Runtime."""
