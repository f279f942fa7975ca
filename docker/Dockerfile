# Build from the repository's root: docker build -f docker/Dockerfile -t lungseg .
# The tag's PyTorch version must be the one in constraints.txt, or pip would fetch a second build.
FROM pytorch/pytorch:2.13.0-cuda13.0-cudnn9-runtime

# The base keeps PyTorch in the system's Python, which pip guards unless told otherwise.
ENV PIP_BREAK_SYSTEM_PACKAGES=1 PYTHONUNBUFFERED=1

COPY . /opt/lungseg
RUN sh /opt/lungseg/docker/install.sh /opt/lungseg /workspace \
    && useradd --uid 10001 --no-create-home --home-dir /tmp lungseg \
    && chown lungseg /workspace /workspace/data /workspace/runs

# With these, `docker run --user` works for any id: caches need a home, and PyTorch a user name.
ENV HOME=/tmp USER=lungseg
USER 10001
WORKDIR /workspace
VOLUME ["/workspace/data", "/workspace/runs"]
CMD ["python", "-m", "monai.bundle", "run", "training", "--config_file", "bundles/fvae_tta/configs/train.json"]
