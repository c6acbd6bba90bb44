"""One driver module for each client. Every module defines the same names:

WIRE: its module of `wire`
log_in(home, project, url): writes the user's settings, and returns the environment
get_headless_arguments(message, approve): arguments for one turn; `approve` skips approval prompts
format_tool_name(server, name): the name by which the model calls an MCP tool
declare_servers(project, servers): writes unrestricted servers (name -> argv) to the project config
make_delegation_scripts(project, message): a list of calls for each way to start a subagent
make_write_call(path), make_shell_call(path): calls of built-in tools that create `path`
make_read_call(path): a call of a built-in tool that reads `path`
get_installed_invocations(home, project, agent, message): (argv, message) for an installed agent
"""
