# The node of compose.yaml. Its port is not published, so only the other containers reach it.
version: 1
host: 0.0.0.0
callers: [ORTHANC]
destination: ORTHANC@orthanc:4242
spool: /workspace/runs/spool
