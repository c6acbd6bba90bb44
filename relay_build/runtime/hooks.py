"""Runs an agent's hooks around a call to relay, and serializes memory writes.

relay runs hooks only if it can load a session file, and silently skips them otherwise. So the proxy
and the gateway run them here, with the order, environment, timeouts and results of relay 0.20.4.
"""

from __future__ import annotations

import json
import os
import threading
import time

from relay_build.bundle_format.proxy_arguments import HOOK_TIMEOUT_SECONDS, PROJECT_ROOT_VARIABLE
from relay_build.runtime.messages import create_tool_result, read_tool_payload
from relay_build.system.child_process import ProcessSpec, start_shell_command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import IO, Any

    from relay_build.bundle_format.proxy_arguments import Hooks
    from relay_build.runtime.messages import JsonObject

    ToolCaller = Callable[[str, JsonObject], JsonObject]  # (tool, arguments) -> result

MEMORY_WRITE_TOOLS = ("write_memory", "append_memory")
MAX_REPORTED_CHARACTERS = 2000
MAX_OUTPUT_BYTES = 10 * 1024 * 1024
POLL_INTERVAL_SECONDS = 0.01


def needs_supervision(tool: str, arguments: Mapping[str, Any], hooks: Hooks) -> bool:
    """False if the call can be forwarded to relay unchanged."""
    if tool == "claim_task":
        return bool(hooks.get("before_task"))
    if tool == "update_task":
        return bool(hooks.get("after_task")) and arguments.get("status") == "done"
    return tool in MEMORY_WRITE_TOOLS


class CallSupervisor:
    """Makes allowed calls to the relay that `spec` started. Setting `stopped` ends a hook."""

    def __init__(
        self,
        call_relay: ToolCaller,
        hooks: Hooks,
        spec: ProcessSpec,
        stopped: threading.Event | None = None,
    ) -> None:
        self._call_relay = call_relay
        self._hooks = hooks
        self._env = spec.env
        self._stopped = stopped or threading.Event()

    def call_tool(self, tool: str, arguments: JsonObject) -> JsonObject:
        """For a call that `needs_supervision`. Blocks while a hook runs."""
        if tool in MEMORY_WRITE_TOOLS:
            return self._write_memory(tool, arguments)
        if not all(isinstance(arguments.get(key), str) for key in ("agent_id", "task_id")):
            text = f"{tool} needs agent_id and task_id, as strings."
            return create_tool_result(text, is_error=True)
        if tool == "claim_task":
            return self._claim_task(arguments)
        return self._complete_task(arguments)

    def _write_memory(self, tool: str, arguments: JsonObject) -> JsonObject:
        """relay rewrites a memory file without a lock, and several relays may share it."""
        from relay_build.system.lock import DirectoryLock
        from relay_build.system.writes import create_directories

        directory = os.path.join(self._env["RELAY_DIR"], "memory")
        try:
            create_directories(directory)
        except OSError as error:
            text = f"cannot create {directory}: {error.strerror}"
            return _create_result(success=False, error=text)
        with DirectoryLock(directory):
            return self._call_relay(tool, arguments)

    def _claim_task(self, arguments: JsonObject) -> JsonObject:
        tasks = self._get_tasks(arguments["agent_id"])
        dependencies = tasks.get(arguments["task_id"], {}).get("depends_on") or ()
        if unmet_ids := [key for key in dependencies if tasks.get(key, {}).get("status") != "done"]:
            reason = f"Unmet dependencies: {', '.join(unmet_ids)}"
        elif not (reason := self._run_hook("before_task", arguments)):
            return self._call_relay("claim_task", arguments)
        return _create_result(success=True, claimed=False, reason=reason)

    def _complete_task(self, arguments: JsonObject) -> JsonObject:
        result = self._call_relay("update_task", arguments)
        if result.get("isError") or read_tool_payload(result).get("success") is False:
            return result
        if not (failure := self._run_hook("after_task", arguments)):
            return result
        # The task may have been reassigned meanwhile, but its creator may always update it.
        agent_id, task_id = arguments["agent_id"], arguments["task_id"]
        creator_id = self._get_tasks(agent_id).get(task_id, {}).get("created_by", agent_id)
        update = {"agent_id": creator_id, "task_id": task_id, "status": "in_review"}
        self._call_relay("update_task", update)
        return _create_result(success=False, hook_failed=True, error=failure)

    def _get_tasks(self, agent_id: str) -> dict[str, JsonObject]:
        payload = read_tool_payload(self._call_relay("get_all_tasks", {"agent_id": agent_id}))
        return {task["id"]: task for task in payload.get("tasks", ())}

    def _run_hook(self, name: str, arguments: JsonObject) -> str:
        """Runs the hook's commands until one fails. Returns a description of the failure, or ""."""
        agent_id = arguments["agent_id"]
        server = read_tool_payload(self._call_relay("get_server_info", {"agent_id": agent_id}))
        env = {
            **self._env,
            "RELAY_AGENT_ID": agent_id,
            "RELAY_TASK_ID": arguments["task_id"],
            "RELAY_SESSION_ID": server.get("sessionId") or self._env.get("RELAY_SESSION_ID", ""),
        }
        for command in self._hooks[name]:
            status, output = _run_command(command, env, HOOK_TIMEOUT_SECONDS[name], self._stopped)
            if status != 0:
                if len(output) > MAX_REPORTED_CHARACTERS:
                    output = f"{output[:MAX_REPORTED_CHARACTERS]}\n...[truncated]"
                return f"{name} hook failed (exit {status or 'timeout'}): {output}"
        return ""


def _run_command(
    command: str, env: Mapping[str, str], timeout: float, stopped: threading.Event
) -> tuple[int | None, str]:
    """The exit status, or None if the command did not exit by itself, and stdout + stderr."""
    try:
        child = start_shell_command(command, env, env[PROJECT_ROOT_VARIABLE])
    except (OSError, ValueError) as error:
        return None, f"Failed to spawn hook: {error}"
    outputs = [b"", b""]

    def read_output(index: int, stream: IO[bytes]) -> None:
        with stream:  # closing it ends a command that exceeds the limit
            outputs[index] = stream.read(MAX_OUTPUT_BYTES)

    streams = enumerate([child.stdout, child.stderr])
    readers = [threading.Thread(target=read_output, args=item, daemon=True) for item in streams]
    deadline = time.monotonic() + timeout
    for reader in readers:
        reader.start()
    while (status := child.wait(0)) is None or any(reader.is_alive() for reader in readers):
        if stopped.wait(POLL_INTERVAL_SECONDS) or time.monotonic() > deadline:
            child.stop()
            return None, f"Hook timed out after {timeout * 1000:.0f}ms (command: {command})"
    child.release()
    return status if status >= 0 else None, b"".join(outputs).decode(errors="replace").strip()


def _create_result(**payload: object) -> JsonObject:
    return create_tool_result(json.dumps(payload, ensure_ascii=False, separators=(",", ":")))
