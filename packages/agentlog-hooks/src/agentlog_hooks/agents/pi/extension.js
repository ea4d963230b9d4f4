// Written by `agentlog init`, and removed by `agentlog stop`. It tells agentlog when to read a
// session from Pi's own file, and does nothing on a machine without agentlog.
import { spawn } from "node:child_process"
import { homedir } from "node:os"
import { delimiter, join } from "node:path"

// agentlog waits longer than this before it reads, so a step in that time is covered already.
const COVERED_MS = 200
const LONGEST_WAIT_MS = 3000

// Resolves when the hook has returned, which is long before its work is done.
function hook(event, context, ...reason) {
  const home = process.env.AGENTLOG_HOME || join(homedir(), ".agentlog")
  const env = { ...process.env, PATH: [join(home, "bin"), process.env.PATH].join(delimiter) }
  const options = { cwd: homedir(), env, detached: true, stdio: "ignore", windowsHide: true }
  return new Promise((resolve) => {
    const file = context.sessionManager.getSessionFile()
    // With --no-session there is no file.
    if (!file) return resolve()
    const child = spawn("agentlog", ["hook", "pi", event, context.cwd, file, ...reason], options)
    child.on("error", resolve).on("exit", resolve).unref()
  }).catch(() => {})
}

export default function (pi) {
  let lastStep = 0
  pi.on("session_start", (_, context) => void hook("session_start", context))
  // Awaited, so that the first command cannot run before the snapshot of the working tree.
  pi.on("before_agent_start", async (_, context) => {
    let timer
    const late = new Promise((resolve) => (timer = setTimeout(resolve, LONGEST_WAIT_MS)))
    await Promise.race([hook("before_agent_start", context), late])
    clearTimeout(timer)
  })
  pi.on("turn_end", (event, context) => {
    if (!event.toolResults?.length || Date.now() - lastStep < COVERED_MS) return
    lastStep = Date.now()
    hook("turn_end", context)
  })
  pi.on("agent_end", (_, context) => void hook("agent_end", context))
  pi.on("session_shutdown", (event, context) => {
    // A reload of its extensions does not leave the session.
    if (event.reason !== "reload") hook("session_shutdown", context, event.reason ?? "quit")
  })
}
