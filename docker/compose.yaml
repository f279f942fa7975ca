# Orthanc forwards each radiograph to the node, which stores the results back. See docs/dicom.md.
#   ORTHANC_PASSWORD=... docker compose -f docker/compose.yaml up --build
name: lungseg

services:
  lungseg:
    build: {context: .., dockerfile: docker/Dockerfile}
    command: [lungseg, serve, --config, /etc/lungseg/node.yaml]
    volumes:
      - ./node.yaml:/etc/lungseg/node.yaml:ro
      - spool:/workspace/runs
    init: true
    restart: unless-stopped

  orthanc:
    image: orthancteam/orthanc:25.4.0
    environment:
      ORTHANC__REGISTERED_USERS: '{"orthanc": "${ORTHANC_PASSWORD:?set a password for the user orthanc}"}'
    ports:
      - 127.0.0.1:4242:4242
      - 127.0.0.1:8042:8042
    volumes:
      - ./orthanc.json:/etc/orthanc/orthanc.json:ro
      - ./forward.lua:/etc/orthanc/forward.lua:ro
      - archive:/var/lib/orthanc/db
    restart: unless-stopped

volumes:
  spool:
  archive:
