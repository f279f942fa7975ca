"""Files to radiographs, and masks to files."""
