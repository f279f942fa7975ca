from contextlib import ExitStack

import pytest

from tests.inference.tiny_model import write_model

pytest.importorskip("pynetdicom", reason="needs the serve extra")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "tiny.onnx")


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_archive(cleanup):
    from tests.serving.peers import Archive

    def start(**options):
        archive = Archive(**options).start()
        cleanup.callback(archive.stop)
        return archive

    return start


@pytest.fixture
def start_node(model, tmp_path, cleanup):
    """Whatever a test does, the log must hold no traceback, patient or UID."""
    from tests.serving.peers import Node

    def check_log(node):
        assert not any(text in node.log.lower() for text in ("traceback", "secret", "1.2.826.", "2.25."))

    def start(*options, **more):
        node = Node(tmp_path, "--model", model, "--workers", 1, *options, **more)
        cleanup.callback(check_log, node)
        cleanup.callback(node.kill)
        return node.start()

    return start
