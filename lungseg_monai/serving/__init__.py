"""The DICOM node. A film passes `receiver`, `spool`, `worker` and `delivery`; `node` runs them."""
