"""`lungseg`, with a decoder that crashes or hangs as a film's ImageComments say. Workers import this too."""

import os
import signal
import time

from lungseg_monai.cli import main
from lungseg_monai.io.formats.dicom import pixels

decode = pixels.decode


def decode_or_not(dataset, *arguments):
    wish = dataset.get("ImageComments")
    if wish:
        os.write(2, str(dataset.PatientName).encode())
    if wish == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if wish == "hang":
        time.sleep(600)
    if wish == "memory":
        raise MemoryError(dataset.PatientName)
    return decode(dataset, *arguments)


pixels.decode = decode_or_not

if __name__ == "__main__":
    raise SystemExit(main())
