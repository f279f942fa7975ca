"""Results in the formats that researchers exchange."""
