import socket
from contextlib import ExitStack

import pytest

from tests.helpers import make_stub_server_config, write_settings

pytest.register_assert_rewrite("tests.clients.harness")


@pytest.fixture
def make_harness(tmp_path, project):
    from tests.clients.harness import ClientHarness

    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "real clients run without a network: use `make test-clients`"
    with ExitStack() as stack:

        def create_harness(client):
            harness = ClientHarness(client, tmp_path, project)
            stack.enter_context(harness.model)
            write_settings(
                servers={"relay": make_stub_server_config(harness.call_log, "--label", "managed")}
            )
            harness.write_pool()
            return harness

        yield create_harness


@pytest.fixture
def harness(make_harness, client):
    return make_harness(client)
