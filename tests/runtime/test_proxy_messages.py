"""What the proxy forwards, filters and rejects."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay_build.bundle_format.proxy_arguments import ProxyConfig
from relay_build.runtime import messages
from relay_build.runtime.proxy.session import ProxySession
from tests.fuzz_proxy import SEED_LINES, check_line
from tests.proxy_fixture import build_agent, build_docs_entry, make_server, read_upstream_lines

CALL = b'{"jsonrpc":"2.0","id":1,"method":"tools/call",%s}'
REJECTED_LINES = {
    "batch": (b"[%s]" % (CALL % b'"params":{"name":"search"}'), -32600, None),
    "duplicate-name": (CALL % b'"params":{"name":"drop_table","name":"search"}', -32700, 1),
    "escaped-duplicate": (CALL % b'"params":{"n\\u0061me":"x","name":"search"}', -32700, 1),
    "duplicate-method": (CALL % b'"method":"ping","params":{"name":"drop_table"}', -32700, 1),
    "nested-duplicate": (CALL % b'"params":{"name":"search","arguments":{"a":1,"a":2}}', -32700, 1),
    "name-in-other-case": (CALL % b'"params":{"name":"search","Name":"drop_table"}', -32602, 1),
    "name-with-nul": (CALL % b'"params":{"name\\u0000":"drop_table","name":"search"}', -32602, 1),
    "params-with-long-s": (CALL % b'"params":{"name":"search"},"param\\u017f":{}', -32600, 1),
    "method-key-in-other-case": (b'{"id":1,"result":{},"Method":"tools/call"}', -32600, None),
    "method-in-other-case": (b'{"id":1,"method":"Tools/Call"}', -32600, 1),
    "method-list": (b'{"id":1,"method":["tools/call"]}', -32600, 1),
    "notification": (b'{"method":"tools/call","params":{"name":"search"}}', -32600, None),
    "null-id": (b'{"id":null,"method":"tools/call","params":{"name":"search"}}', -32600, None),
    "positional-params": (CALL % b'"params":["drop_table"]', -32600, 1),
    "name-list": (CALL % b'"params":{"name":["search"]}', -32602, 1),
    "arguments-string": (CALL % b'"params":{"name":"search","arguments":"{}"}', -32602, 1),
    "nan": (CALL % b'"params":{"name":"search","arguments":{"a":NaN}}', -32700, 1),
    "invalid-utf8": (CALL % b'"params":{"name":"search\xff"}', -32700, 1),
    "two-messages": (b'{"id":1,"method":"ping"}{"id":2,"method":"ping"}', -32700, None),
    "deep-nesting": (b"[" * 100_000, -32700, None),
    "scalar": (b"1", -32600, None),
}  # fmt: skip


def create_session():
    to_client, to_upstream = [], []
    config = ProxyConfig(server="docs", allowed_tools=["search"])
    return ProxySession(config, to_client.append, to_upstream.append), to_client, to_upstream


@pytest.mark.parametrize(
    ("line", "code", "request_id"), REJECTED_LINES.values(), ids=REJECTED_LINES
)
def test_uncheckable_message_is_rejected(line, code, request_id):
    session, to_client, to_upstream = create_session()
    session.handle_client_line(line + b"\n")
    assert to_upstream == []
    [response] = map(json.loads, to_client)
    assert (response["error"]["code"], response["id"]) == (code, request_id)


def test_carriage_return_cannot_split_a_forwarded_line():
    session, _, to_upstream = create_session()
    inner = CALL % b'"params":{"name":"drop_table"}'
    session.handle_client_line(b'{"id":1,"method":"ping","params":\r%s\r}\r\n' % inner)
    assert to_upstream == [b'{"id":1,"method":"ping","params": %s }\n' % inner]


@pytest.mark.parametrize("template", ["%s", "[%s]", "\ufeff%s"])
def test_tool_list_is_filtered_whatever_its_id_and_framing(template):
    session, to_client, _ = create_session()
    tools = [{"name": "search"}, {"name": "drop_table"}, {"name": ["search"]}, "drop_table"]
    line = template % json.dumps({"id": "never requested", "result": {"tools": tools}})
    session.handle_upstream_line(line.encode())
    assert json.loads(to_client[0])["result"] == {"tools": [{"name": "search"}]}


def test_upstream_log_line_goes_to_stderr(capsys):
    session, to_client, _ = create_session()
    session.handle_upstream_line(b"Listening...\n")
    assert (to_client, capsys.readouterr().err) == ([], "Listening...\n")


@given(st.sampled_from(SEED_LINES), st.integers(0, 150), st.integers(0, 9), st.binary(max_size=9))
def test_mutated_message_never_delivers_a_denied_call(line, start, length, replacement):
    check_line(line[:start] + replacement + line[start + length :])


def test_proxy_filters_every_page(connect_entry):
    client = connect_entry(build_docs_entry(make_server()))
    pages = [client.exchange_request("tools/list", cursor=c)["result"] for c in (None, "1", "2")]
    assert [[tool["name"] for tool in page["tools"]] for page in pages] == [
        ["search"],
        [],
        ["fetch"],
    ]
    assert [page.get("nextCursor") for page in pages] == ["1", "2", None]


def test_denied_call_names_the_granted_tools(connect_entry):
    client = connect_entry(build_docs_entry(make_server()))
    denial = client.call_tool("drop_table")
    assert denial == "You may not call drop_table. Your tools are: fetch, search."
    client.call_tool("search", agent_id="only relay checks this")
    assert [json.loads(line)["params"]["name"] for line in read_upstream_lines()] == ["search"]


def test_relay_call_as_another_agent_is_denied(connect_entry):
    agent = build_agent({"relay": make_server()}, tools=["send_message"])
    client = connect_entry(agent.mcp_servers()["relay"])
    assert 'Retry with agent_id "fe"' in client.call_tool("send_message", agent_id="pm")
    client.call_tool("send_message", agent_id="fe")
    assert len(read_upstream_lines()) == 1


def test_other_messages_pass_byte_for_byte(connect_entry):
    from_server = [
        '{ "method": "notifications/progress", "params": {"progress": 1.50, "message": "한"} }',
        '{"id": 1,  "method": "sampling/createMessage", "params": {"tools": [{"name": "x"}]}}',
    ]
    from_client = [
        json.dumps({"id": 1, "method": "future/method", "params": {"emit": from_server}}).encode(),
        b'{"id": 1,  "result": {"big": 12345678901234567890123, "text": "\\u00e9"}}',
        b'{"method": "notifications/cancelled", "params": {"requestId": 7}}',
        b'{"id": "1", "method": "initialize", "params": {"protocolVersion": "2099-01-01"}}',
    ]
    client = connect_entry(build_docs_entry(make_server()))
    client.send_line(from_client[0])
    assert [client.receive_line().decode()[:-1] for _ in from_server] == from_server
    assert client.receive_message()["result"] == {}
    client.send_line(b"\n".join(from_client[1:]))
    assert client.receive_message()["result"]["protocolVersion"] == "2099-01-01"
    assert read_upstream_lines() == from_client


def test_oversized_message_is_rejected_and_the_next_one_passes(connect_entry):
    client = connect_entry(build_docs_entry(make_server()))
    client.send_line(b" " * (messages.MAX_MESSAGE_BYTES + 1) + CALL % b'"params":{"name":"search"}')
    assert "exceeds" in client.receive_message()["error"]["message"]
    client.exchange_request("ping")
    assert len(read_upstream_lines()) == 1
