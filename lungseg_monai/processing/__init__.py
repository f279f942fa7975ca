"""Pure array functions. The dictionary transforms and `Segmenter` both call these."""
