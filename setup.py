"""Package discovery, which setup.cfg cannot combine with folders mapped in from outside."""

from setuptools import find_packages, setup

MAPPED = {"lungseg_monai.bundles": "bundles", "lungseg_monai.data_manifests": "data_manifests"}

setup(
    packages=[*find_packages(include=["lungseg_monai*"]), *MAPPED],
    package_dir=MAPPED,
    package_data={"": ["py.typed", "*.yaml", "*.csv", "*.json", "*.md", "*.conf", "*/**/*"]},
)
