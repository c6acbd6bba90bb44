"""A stub of relay with its task board, reviews and memory files: stub_relay.py [LOG]

It needs no SDK, so it starts quickly. Like relay, it handles calls concurrently, rewrites a memory
file without a lock, and keeps running after its stdin is closed. STUB_RELAY_TASKS is the initial
task board, as JSON.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path
from uuid import uuid4

messages, artifacts, reviews = [], {}, {}
tasks = {task["id"]: task for task in json.loads(os.environ.get("STUB_RELAY_TASKS", "[]"))}
output_lock = threading.Lock()


def send_message(**message):
    messages.append(message)
    return {}


def get_messages(**arguments):
    return {"messages": messages}


def create_task(agent_id, title, assignee=None, **arguments):
    task = {"id": str(uuid4()), "title": title, "status": "todo", "depends_on": []}
    tasks[task["id"]] = task | {"assignee": assignee, "created_by": agent_id}
    return {"task_id": task["id"]}


def claim_task(agent_id, task_id):
    tasks[task_id] |= {"status": "in_progress", "assignee": agent_id}
    return {"claimed": True}


def update_task(agent_id, task_id, **changes):
    if not (task := tasks.get(task_id)):
        return {"success": False, "error": "task not found"}
    if task["assignee"] and agent_id not in (task["assignee"], task["created_by"]):
        return {"success": False, "error": "permission denied"}
    task |= changes
    return {}


def get_all_tasks(**arguments):
    return {"tasks": list(tasks.values())}


def get_server_info(agent_id):
    return {"sessionId": os.environ.get("RELAY_SESSION_ID", "generated")}


def post_artifact(name, **artifact):
    artifacts[name] = {"id": str(uuid4()), **artifact}
    return {"artifact_id": artifacts[name]["id"]}


def get_artifact(agent_id, name):
    return {"artifact": artifacts[name]}


def request_review(agent_id, artifact_id, reviewer):
    review_id = str(uuid4())
    reviews[review_id] = {"id": review_id, "reviewer": reviewer}
    return {"review_id": review_id}


def submit_review(agent_id, review_id, status, comments=None):
    return {"review": reviews[review_id] | {"status": status}}


def write_memory(key, content, agent_id=None):
    name = f"agents/{agent_id}.md" if agent_id else "project.md"
    path = Path(os.path.abspath(os.environ["RELAY_DIR"]), "memory", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    time.sleep(0.005)
    path.write_text(f"{text}## {key}\n\n{content}\n", encoding="utf-8")
    return {}


def read_memory(delay=0, **arguments):
    time.sleep(delay)
    return {"arguments": arguments}


def list_agents(**arguments):
    return {"success": False, "error": "file not found"}


TOOLS = {
    name: function
    for name, function in globals().items()
    if getattr(function, "__module__", "") == __name__
} | {"list_pool_agents": list_agents, "start_session": get_messages}


def call_tool(name, arguments, **params):
    if sys.argv[1:]:
        record = {"tool": name, "arguments": arguments, "env": {**os.environ}, "pid": os.getpid()}
        with output_lock, open(sys.argv[1], "a", encoding="utf-8") as log:
            print(json.dumps(record), file=log)
    try:
        result = {"success": True} | TOOLS[name](**arguments)
    except (KeyError, TypeError) as error:
        result = {"success": False, "error": repr(error)}
    return {"content": [{"type": "text", "text": json.dumps(result)}]}


def answer_request(request):
    params = request.get("params", {})
    match request["method"]:
        case "initialize":
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
            reply = {"result": result | {"serverInfo": {"name": "relay", "version": "0"}}}
        case "tools/list":
            schema = {"type": "object", "properties": {"agent_id": {"type": "string"}}}
            reply = {"result": {"tools": [{"name": name, "inputSchema": schema} for name in TOOLS]}}
        case "tools/call":
            reply = {"result": call_tool(**params)}
        case _:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
    with output_lock:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    print("[relay] started", file=sys.stderr, flush=True)
    for line in sys.stdin.buffer:
        if "id" in (request := json.loads(line)):
            threading.Thread(target=answer_request, args=(request,), daemon=True).start()
    time.sleep(20)
