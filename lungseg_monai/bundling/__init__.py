"""Making, checking, exporting and sharing bundles."""
