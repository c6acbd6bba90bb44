"""The gateway's endpoints: authentication, the policy, and both eras of the protocol."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir

import anyio
import httpx2
import pytest

from tests.gateway_fixture import GatewayFixture

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
MODES = ["auto", "legacy"]


@pytest.fixture(scope="module")
def shared_gateway(tmp_path_factory):
    directory = tmp_path_factory.mktemp("gateway")
    with pytest.MonkeyPatch.context() as patch, chdir(directory):
        patch.setenv("XDG_CACHE_HOME", str(directory / "cache"))
        with GatewayFixture(directory).serve("--allowed-host", "Team.example") as gateway:
            gateway.get_token("pm"), gateway.get_token("fe")
            yield gateway


@pytest.fixture
def gateway(shared_gateway):
    shared_gateway.call_log.unlink(missing_ok=True)
    return shared_gateway


def post_message(gateway, headers, **body):
    return httpx2.post(gateway.get_endpoint("pm"), headers=headers, verify=False, **body)


@pytest.mark.parametrize(
    ("token_owner", "headers", "expected_status"),
    [
        ("pm", {}, 200),
        ("pm", {"Host": "team.example:443", "Origin": "https://team.example"}, 200),
        (None, {}, 401),
        ("fe", {}, 401),
        ("pm", {"Origin": "http://other.example"}, 403),
        ("pm", {"Host": "other.example"}, 421),
    ],
)
def test_gateway_checks_token_host_and_origin(gateway, token_owner, headers, expected_status):
    credential = gateway.get_headers(token_owner) if token_owner else {}
    assert post_message(gateway, credential | headers, json=PING).status_code == expected_status


def test_health_check_needs_no_token_and_no_allowed_host(gateway):
    response = httpx2.get(f"{gateway.url}/healthz", headers={"Host": "pod"}, verify=False)
    assert (response.status_code, response.json()["status"]) == (200, "ok")


@pytest.mark.parametrize("mode", MODES)
def test_sdk_client_lists_and_calls_granted_tools(gateway, mode):
    async def use_client():
        async with gateway.connect_client("fe", mode=mode) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            allowed = await client.call_tool("get_messages", {"agent_id": "fe"})
            denied = await client.call_tool("send_message", {"agent_id": "fe"})
            return client.protocol_version, names, allowed.is_error, denied.is_error

    expected_version = {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
    assert anyio.run(use_client) == (expected_version, ["get_messages"], False, True)


def test_gateway_never_lists_start_session(gateway):
    assert "start_session" not in gateway.list_tools("pm")


@pytest.mark.parametrize(
    ("caller_id", "tool", "agent_id", "expected_message"),
    [
        ("fe", "send_message", "fe", "Your tools are: get_messages"),
        ("pm", "start_session", "pm", "already running"),
        ("pm", "send_message", "fe", 'Retry with agent_id "pm"'),
        ("pm", "write_memory", "fe", "only your own memory"),
    ],
)
def test_gateway_denies_call(gateway, caller_id, tool, agent_id, expected_message):
    assert expected_message in gateway.call_tool(caller_id, tool, agent_id=agent_id)
    assert gateway.read_calls() == []
    assert gateway.read_log().endswith(f" {caller_id} {tool} refused\n")


def test_gateway_denies_invalid_tool_name_without_logging_it(gateway):
    assert "may not call" in gateway.call_tool("pm", "invalid\nname")
    assert gateway.read_log().endswith(" pm (unknown) refused\n")


CALL = '"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "read_memory"'


@pytest.mark.parametrize(
    ("body", "expected_status", "expected_code"),
    [
        ("{", 400, -32700),
        (f'[{{"id": 1, {CALL}}}}}]', 400, -32600),
        (f"{{{CALL}}}}}", 400, -32600),
        (f'{{"id": 1, {CALL}, "name": "send_message"}}}}', 400, -32700),
        (f'{{"id": 1, {CALL}, "arguments": {{"x": NaN}}}}}}', 400, -32700),
        (f'{{"id": 1, {CALL}, "arguments": {{"x": 1e999}}}}}}', 200, -32602),
        (f'{{"id": 1, {CALL}, "arguments": ["x"]}}}}', 400, -32602),
        ("[" * 100_000, 400, -32700),
        ('{"jsonrpc": "2.0", "id": 1, "method": "resources/list"}', 200, -32601),
    ],
    ids=range(9),
)
def test_gateway_forwards_no_invalid_message(gateway, body, expected_status, expected_code):
    response = post_message(gateway, gateway.get_headers("pm"), content=body)
    assert (response.status_code, response.json()["error"]["code"]) == (
        expected_status,
        expected_code,
    )
    assert gateway.read_calls() == []


def test_gateway_rejects_oversized_body(gateway):
    body = b" " * ((4 << 20) + 1)
    assert post_message(gateway, gateway.get_headers("pm"), content=body).status_code == 413


def test_gateway_forwards_arguments_unchanged(gateway):
    arguments = {"agent_id": "fe", "text": "한국어 \u2028 \n", "nested": [1.5, None]}
    assert gateway.call_tool("pm", "read_memory", **arguments)["arguments"] == arguments


def test_concurrent_calls_receive_matching_replies(gateway):
    def send_call(number):
        result = gateway.call_tool("pm", "read_memory", number=number, delay=(20 - number) / 100)
        return result["arguments"]["number"]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(send_call, range(20))) == list(range(20))


def test_concurrent_memory_writes_are_all_kept(gateway):
    def write_section(number):
        return gateway.call_tool("pm", "write_memory", key=f"key{number}", content="text")

    with ThreadPoolExecutor(60) as pool:
        assert all(result["success"] for result in pool.map(write_section, range(60)))
    memory_path = gateway.log_path.parent / ".relay/memory/project.md"
    assert memory_path.read_text(encoding="utf-8").count("## key") == 60


def test_slow_call_reports_progress(gateway):
    async def send_slow_call(mode):
        async def record_progress(*values):
            modes_with_progress.add(mode)

        async with gateway.connect_client("pm", mode=mode) as client:
            result = await client.call_tool(
                "read_memory", {"delay": 3.5}, progress_callback=record_progress
            )
        assert json.loads(result.content[0].text)["success"]

    async def send_slow_calls():
        async with anyio.create_task_group() as tasks:
            for mode in MODES:
                tasks.start_soon(send_slow_call, mode)

    modes_with_progress = set()
    anyio.run(send_slow_calls)
    assert modes_with_progress == set(MODES)


def test_log_has_timestamps_and_no_content(gateway):
    gateway.call_tool("pm", "send_message", agent_id="pm", content="private text")
    assert gateway.call_tool("fe", "get_messages")["messages"][-1]["content"] == "private text"
    log = gateway.read_log()
    lines = [line for line in log.splitlines() if not line.startswith("serving the team")]
    texts = [re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z (.*)", x)[1] for x in lines]
    assert "[relay] started" in texts
    assert texts[-2:] == ["pm send_message allowed", "fe get_messages allowed"]
    assert "private" not in log and gateway.get_token("pm") not in log
