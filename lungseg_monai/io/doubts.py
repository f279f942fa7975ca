"""What a file can leave open: the values of `Radiograph.doubts`."""

POLARITY = "PhotometricInterpretation and PresentationLUTShape contradict each other: tones may be inverted"
NIFTI_LAYOUT = "the NIfTI header does not say how the film lies: it may be turned or mirrored"
UNPROCESSED = "raw detector data (FOR PROCESSING): its tones are not those of a film"
LATERAL = "ViewPosition says that this is a lateral view"
