// Written by `agentlog init`, and removed by `agentlog stop`. It tells agentlog when to read a
// session from the agent's own store, and does nothing on a machine without agentlog.
import { spawn } from "node:child_process"
import { homedir } from "node:os"
import { delimiter, join } from "node:path"

// agentlog waits longer than this before it reads, so a step in that time is covered already.
const COVERED_MS = 200
// A fork announces every message that it copies, with the original's times.
const COPIED_MS = 10_000
// A service that has run for days need not start a process for every session when it exits.
const MAX_OPEN_SESSIONS = 16

const V2_EVENTS = new Map([
  ["session.inbox.delivered", "prompt"],
  ["session.step.ended", "step"],
  ["session.step.failed", "step"],
  ["session.shell.ended", "step"],
  ["session.renamed", "step"],
  ["session.execution.succeeded", "idle"],
  ["session.execution.failed", "idle"],
  ["session.execution.interrupted", "idle"],
])

// Never awaited, and with no timer: `opencode run` exits moments after its last event.
function start(...words) {
  const home = process.env.AGENTLOG_HOME || join(homedir(), ".agentlog")
  const env = { ...process.env, PATH: [join(home, "bin"), process.env.PATH].join(delimiter) }
  try {
    const options = { cwd: homedir(), env, detached: true, stdio: "ignore", windowsHide: true }
    spawn("agentlog", ["hook", "opencode", ...words], options).on("error", () => {}).unref()
  } catch {
    // A recording that cannot start must not disturb the session.
  }
}

function recorder(directory) {
  const lastSent = new Map()
  start("load", directory)
  return {
    send(event, session) {
      if (!session) return
      if (event !== "idle" && Date.now() - (lastSent.get(session) ?? 0) < COVERED_MS) return
      lastSent.delete(session)
      lastSent.set(session, Date.now())
      start(event, directory, session)
    },
    // The store does not say when a command's wait for permission ended.
    approval(session) {
      if (session) start("approval", directory, session, String(Date.now()))
    },
    close() {
      for (const session of [...lastSent.keys()].slice(-MAX_OPEN_SESSIONS))
        start("exit", directory, session)
      lastSent.clear()
    },
  }
}

// OpenCode 1.x.
async function server({ directory }) {
  const { send, approval, close } = recorder(directory)
  const titles = new Map()
  return {
    "chat.message": async (input) => send("prompt", input?.sessionID),
    event: async ({ event }) => {
      const { info, sessionID } = event?.properties ?? {}
      if (event?.type === "session.idle") send("idle", sessionID)
      if (event?.type === "permission.replied") approval(sessionID)
      if (event?.type === "message.updated" && Date.now() - info?.time?.completed < COPIED_MS)
        send("step", info.sessionID)
      if (event?.type === "session.updated" && info) {
        if (titles.has(info.id) && titles.get(info.id) !== info.title) send("step", info.id)
        titles.set(info.id, info.title)
      }
    },
    dispose: async () => close(),
  }
}

// OpenCode 2.x. Later releases of 1.x call it too, with no events.
async function setup(context) {
  if (!context?.event?.subscribe) return
  const { directory } = context.location
  const { send, approval, close } = recorder(directory)
  const stop = new AbortController()
  // Events of every project arrive here, and some do not say which they are from.
  const ours = new Set()
  const listen = async () => {
    for await (const { type, data, location } of context.event.subscribe({ signal: stop.signal })) {
      if (location?.directory === directory) ours.add(data?.sessionID)
      if (type === "permission.replied" && ours.has(data?.sessionID)) approval(data.sessionID)
      if (V2_EVENTS.has(type) && ours.has(data?.sessionID)) send(V2_EVENTS.get(type), data.sessionID)
    }
  }
  listen().catch(() => {})
  return () => {
    stop.abort()
    close()
  }
}

export default { id: "agentlog", server, setup }
