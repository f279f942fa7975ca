from tests.training.conftest import empty_folder, manifest

__all__ = ["empty_folder", "manifest"]
