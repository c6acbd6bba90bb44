// Preloaded into every relay that relay-build starts.
import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { Server } from 'node:net';

// relay's dashboard has no authentication and listens on every interface: bind it to loopback.
// In a container, where this module is a data URL, the user's port mapping decides instead.
const isInContainer = import.meta.url.startsWith('data:');
const { listen } = Server.prototype;
Server.prototype.listen = function (address, ...rest) {
  const options = /^[0-9]+$/.test(address) ? { port: Number(address) } : address;
  if (!(Object(options).port >= 0)) return listen.call(this, address, ...rest);
  // The dashboard would keep relay running after its client has closed the connection.
  process.stdin.once('end', () => process.exit());
  if (isInContainer) return listen.call(this, address, ...rest);
  const callback = rest.find((argument) => argument instanceof Function);
  return listen.call(this, { ...options, host: '127.0.0.1' }, callback);
};

// relay-build runs these agents' hooks. relay would repeat them if it loaded a session file.
const agentIds = new Set(process.env.RELAY_BUILD_HOOK_AGENTS?.split(','));
childProcess.exec = new Proxy(childProcess.exec, {
  apply(exec, receiver, parameters) {
    const [, options, callback] = parameters;
    const { RELAY_TASK_ID: taskId, RELAY_AGENT_ID: agentId } = options?.env ?? {};
    const isOurHook = taskId !== undefined && (agentIds.has('*') || agentIds.has(agentId));
    if (!isOurHook) return exec.apply(receiver, parameters);
    setImmediate(callback, null, '', '');
  },
});
syncBuiltinESMExports();
