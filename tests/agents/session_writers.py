"""Made-up sessions, written a step at a time in the shapes that the real clients write.

Each writer can do the same things, as far as its client records them: `read`, `run`, `run_typed`
and `attach`. With `is_live`, its agent is captured after every write, as if a hook had fired then.
"""

import json
from datetime import datetime, timedelta, timezone
from itertools import count

from agents.case_opencode import database
from agents.conformance import capture_all

CWD = "/srv/app"
_BEGAN = datetime(2026, 3, 2, 8, tzinfo=timezone.utc)


class _Writer:
    agent = None
    # From the home folder.
    file = None

    def __init__(self, home, *, is_live=False):
        self.home, self._is_live, self._numbers = home, is_live, count(1)
        self.begin()

    def begin(self):
        """Write what the client writes first."""

    def tick(self):
        """Return a new id, and a time one second after the last."""
        number = next(self._numbers)
        return f"n{number:03}", _BEGAN + timedelta(seconds=number)

    def append(self, line):
        path = self.home / self.file
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as stream:
            print(json.dumps(line, separators=(",", ":")), file=stream)
        self.written()

    def written(self):
        if self._is_live:
            capture_all(self.agent)


class Claude(_Writer):
    agent = "claude"
    file = ".claude/projects/-srv-app/abcdef12-0000.jsonl"

    def line(self, role, message, **fields):
        key, at = self.tick()
        common = {"uuid": key, "timestamp": at.isoformat(), "sessionId": "abcdef12-0000"}
        message = {"role": role, **message}
        self.append({"type": role, **common, "cwd": CWD, "message": message, **fields})

    def prompt(self, text):
        self.line("user", {"content": text})

    def call(self, tool, given, output, detail):
        key, _ = self.tick()
        use = {"type": "tool_use", "id": key, "name": tool, "input": given}
        self.line("assistant", {"id": f"msg_{key}", "model": "claude-opus-4-6", "content": [use]})
        result = {"type": "tool_result", "tool_use_id": key, "content": output}
        self.line("user", {"content": [result]}, toolUseResult=detail)

    def read(self, path, text):
        detail = {"type": "text", "file": {"filePath": path, "content": text}}
        self.call("Read", {"file_path": path}, f"1\t{text}", detail)

    def run(self, command, output):
        self.call("Bash", {"command": command}, output, {"stdout": output, "stderr": ""})

    def run_typed(self, command, output):
        self.prompt(f"<bash-input>{command}</bash-input>")
        self.prompt(f"<bash-stdout>{output}</bash-stdout><bash-stderr></bash-stderr>")


class Codex(_Writer):
    agent = "codex"
    _THREAD = "01a2d57d-0000-7000-8000-00000000000a"
    file = f".codex/sessions/2026/03/02/rollout-2026-03-02T08-00-00-{_THREAD}.jsonl"

    def begin(self):
        self.line("session_meta", id=self._THREAD, timestamp=_BEGAN.isoformat(), cwd=CWD)

    def line(self, kind, **payload):
        self.append({"timestamp": self.tick()[1].isoformat(), "type": kind, "payload": payload})

    def prompt(self, text):
        self.line("event_msg", type="user_message", message=text)

    def read(self, path, text):
        """Codex has no tool for reading."""
        self.run(f"sed -n '1,200p' {path}", text)

    def run(self, command, output):
        key, _ = self.tick()
        call = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        self.line("response_item", type="function_call", call_id=key, **call)
        self._executed(key, "unified_exec_startup", command, output)
        head = "Chunk ID: c4\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n"
        self.line("response_item", type="function_call_output", call_id=key, output=head + output)

    def run_typed(self, command, output):
        self._executed(self.tick()[0], "user_shell", command, output)
        text = (
            f"<user_shell_command>\n<command>\n{command}\n</command>\n<result>\nExit code: 0\n"
            f"Duration: 0.1 seconds\nOutput:\n{output}\n\n</result>\n</user_shell_command>"
        )
        content = [{"type": "input_text", "text": text}]
        self.line("response_item", type="message", role="user", content=content)

    def _executed(self, key, source, command, output):
        item = {"type": "CommandExecution", "id": key, "command": ["/bin/bash", "-lc", command]}
        item.update(source=source, status="completed", aggregated_output=output, exit_code=0)
        self.line("event_msg", type="item_completed", item=item)


class Copilot(_Writer):
    agent = "copilot"
    file = ".copilot/session-state/abcdef12-0000/events.jsonl"

    def begin(self):
        self.line("session.start", context={"cwd": CWD})

    def line(self, kind, **data):
        key, at = self.tick()
        self.append({"type": kind, "data": data, "id": key, "timestamp": at.isoformat()})

    def prompt(self, text):
        self.line("user.message", content=text)

    def request(self, tool, arguments, **fields):
        """Write a reply that holds one call, and return the call's id."""
        key, _ = self.tick()
        call = {"toolCallId": key, "name": tool, "arguments": arguments}
        self.line("assistant.message", toolRequests=[call], **fields)
        return key

    def result(self, key, text, **fields):
        fields = {"success": True, "result": {"content": text}, **fields}
        self.line("tool.execution_complete", toolCallId=key, **fields)

    def read(self, path, text):
        self.result(self.request("view", {"path": path}), text)

    def run(self, command, output):
        key = self.request("bash", {"command": command})
        self.result(key, f"{output}\n<shellId: 1 completed with exit code 0>")

    def run_typed(self, command, output):
        key, _ = self.tick()
        given = {"command": command, "description": f"Execute shell command: {command}"}
        self.line("tool.user_requested", toolCallId=key, toolName="local_shell", arguments=given)
        self.result(key, output, isUserRequested=True)


class Gemini(_Writer):
    agent = "gemini"
    file = ".gemini/tmp/app/chats/session-2026-03-02T08-00-abcdef12.jsonl"

    def begin(self):
        self.append({"sessionId": "abcdef12-0000", "startTime": _BEGAN.isoformat()})

    def message(self, kind, content, **fields):
        key, at = self.tick()
        line = {"id": key, "timestamp": at.isoformat(), "type": kind, "content": content, **fields}
        self.append(line)
        return line

    def prompt(self, text):
        self.message("user", [{"text": text}])

    def calls(self, *calls):
        """Write a response with these (tool, arguments, output), and again once they have run."""
        tokens = {"input": 100, "output": 50}
        line = self.message("gemini", "", model="gemini-2.5-pro", tokens=tokens)
        planned = [{"id": self.tick()[0], "name": name, "args": args} for name, args, _ in calls]
        self.append({**line, "toolCalls": [{**call, "status": "scheduled"} for call in planned]})
        ended = self.tick()[1].isoformat()
        for call, (*_, output) in zip(planned, calls):
            response = {"id": call["id"], "name": call["name"], "response": {"output": output}}
            call.update(status="success", timestamp=ended, result=[{"functionResponse": response}])
        self.append({**line, "toolCalls": planned})
        self.message("user", [part for call in planned for part in call["result"]])

    def read(self, path, text):
        self.calls(("read_file", {"file_path": path}, text))

    def run(self, command, output):
        wrapped = f"<untrusted_context>\nOutput: {output}\n</untrusted_context>"
        self.calls(("run_shell_command", {"command": command}, wrapped))

    def run_typed(self, command, output):
        self.prompt(
            f"I ran the following shell command:\n```sh\n{command}\n```\n\n"
            f"This produced the following result:\n```\n{output}\n```"
        )


class OpenCode(_Writer):
    """The 1.x line, in its JSON files: its tables hold the same values."""

    agent = "opencode"

    def __init__(self, home, *, is_live=False, version="1.1.53"):
        self.version = version
        super().__init__(home, is_live=is_live)

    def begin(self):
        time = {"created": _ms(_BEGAN), "updated": _ms(_BEGAN)}
        self._save("session/app", id="ses_1", version=self.version, directory=CWD, time=time)

    def message(self, role, *parts, **fields):
        key, at = self.tick()
        for place, part in enumerate(parts):
            self._save(f"part/msg_{key}", id=f"prt_{place}", **part)
        time = {"created": _ms(at), "completed": _ms(at) + 500}
        self._save(
            "message/ses_1", id=f"msg_{key}", sessionID="ses_1", role=role, time=time, **fields
        )
        self.written()

    def prompt(self, text):
        self.message("user", {"type": "text", "text": text})

    def reply(self, *parts, model="openai/gpt-5.2", **fields):
        provider, _, name = model.partition("/")
        step = {"type": "step-start"}
        self.message("assistant", step, *parts, providerID=provider, modelID=name, **fields)

    def tool(self, name, given, output="", *, error=None, **metadata):
        outcome = {"status": "error", "error": error} if error else {"status": "completed"}
        state = {"input": given, "output": output, "metadata": metadata, **outcome}
        return {"type": "tool", "tool": name, "callID": self.tick()[0], "state": state}

    def read(self, path, text):
        output = f"<path>{path}</path>\n<type>file</type>\n<content>\n1: {text}\n</content>"
        self.reply(self.tool("read", {"filePath": path}, output, preview=text))

    def run(self, command, output):
        self.reply(self.tool("bash", {"command": command}, output, exit=0))

    def run_typed(self, command, output):
        stub = "The following tool was executed by the user"
        self.message("user", {"type": "text", "text": stub, "synthetic": True})
        call = self.tool("bash", {"command": command}, output)
        self.message("assistant", call, providerID="openai", modelID="gpt-5.2")

    def _save(self, folder, **value):
        path = self.home / ".local/share" / self.agent / "storage" / folder / f"{value['id']}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))


class OpenCodeV2(_Writer):
    agent = "opencode"

    def begin(self):
        (self.home / ".local/share/opencode").mkdir(parents=True)
        with database(self.home) as db:
            db.executescript(f"""
                CREATE TABLE session_v2 (
                    id, parent_id, directory, version, time_created, time_updated);
                CREATE TABLE session_message (
                    id, session_id, type, seq, time_created, time_updated, data);
                INSERT INTO session_v2 VALUES ('ses_1', NULL, '{CWD}', '2.2.5', {_ms(_BEGAN)}, 0);
            """)

    def message(self, kind, **data):
        key, at = self.tick()
        data = json.dumps({"time": {"created": _ms(at), "completed": _ms(at) + 500}, **data})
        with database(self.home) as db:
            insert = "INSERT INTO session_message VALUES (?1, 'ses_1', ?2, ?3, ?3, ?3, ?4)"
            db.execute(insert, (key, kind, _ms(at), data))
        self.written()

    def prompt(self, text):
        self.message("user", text=text)

    def reply(self, *parts, **fields):
        model = {"providerID": "openai", "id": "gpt-5.2"}
        self.message("assistant", model=model, content=parts, **fields)

    def tool(self, name, given, output="", *, error=None, **metadata):
        done = {"status": "completed", "content": [{"type": "text", "text": output}]}
        outcome = {"status": "error", "error": error} if error else done
        state = {"input": given, "metadata": metadata, **outcome}
        return {"type": "tool", "id": self.tick()[0], "name": name, "state": state}

    def read(self, path, text):
        self.reply(self.tool("read", {"path": path}, f"Read file {path}, lines 1-1\n1: {text}"))

    def run(self, command, output):
        self.reply(self.tool("shell", {"command": command}, output, exit=0))

    def run_typed(self, command, output):
        self.message("shell", command=command, status="exited", output={"output": output})
        self.report(command, output, "The following shell command was executed by the user:\n")

    def report(self, command, output, opening=""):
        """Tell the model that a command has ended, as for one that ran in the background."""
        text = (
            f'{opening}<shell id="sh_1" state="completed" command="{command}">\n{output}\n</shell>'
        )
        self.message("synthetic", text=text, metadata={"source": "shell"})


class Kilo(OpenCode):
    agent = "kilo"


class Pi(_Writer):
    agent = "pi"
    file = ".pi/agent/sessions/--srv-app--/2026-03-02T08-00-00-000Z_abcdef12-0000.jsonl"

    def begin(self):
        self.append({"type": "session", "timestamp": _BEGAN.isoformat(), "cwd": CWD})

    def message(self, role, **fields):
        at = self.tick()[1].isoformat()
        self.append({"type": "message", "timestamp": at, "message": {"role": role, **fields}})

    def prompt(self, text):
        self.message("user", content=text)

    def call(self, tool, given, output, **fields):
        call = {"type": "toolCall", "id": "call_0", "name": tool, "arguments": given}
        self.message("assistant", content=[call])
        content = [{"type": "text", "text": output}]
        self.message("toolResult", toolCallId="call_0", content=content, **fields)

    def read(self, path, text):
        self.call("read", {"path": path}, text)

    def run(self, command, output):
        self.call("bash", {"command": command}, output)

    def run_typed(self, command, output):
        self.message("bashExecution", command=command, output=output)

    def attach(self, path, text):
        self.prompt(f'<file name="{path}">\n{text}\n</file>\nExplain {path}')


class Qwen(_Writer):
    agent = "qwen"
    file = ".qwen/projects/-srv-app/chats/abcdef12-0000.jsonl"

    def line(self, kind, *parts, **fields):
        key, at = self.tick()
        common = {"uuid": key, "timestamp": at.isoformat(), "cwd": CWD, "type": kind}
        self.append({**common, "message": {"parts": parts}, **fields})

    def prompt(self, text):
        self.line("user", {"text": text})

    def call(self, tool, given, output):
        self.line("assistant", {"functionCall": {"id": "call_0", "name": tool, "args": given}})
        response = {"id": "call_0", "response": {"output": output}}
        self.line("tool_result", {"functionResponse": response})

    def read(self, path, text):
        self.call("read_file", {"file_path": path}, text)

    def run(self, command, output):
        self.call("run_shell_command", {"command": command}, output)

    def attach(self, path, text):
        quoted = ("\n--- Content from referenced files ---", f"\nContent from {path}:\n", text)
        self.line("user", *({"text": each} for each in (f"Explain @{path}", *quoted)))


class Cline(_Writer):
    agent = "cline"
    file = ".cline/data/sessions/1772438400000_abcde/1772438400000_abcde.messages.json"

    def begin(self):
        self.messages, folder = [], (self.home / self.file).parent
        folder.mkdir(parents=True)
        (folder / f"{folder.name}.json").write_text(json.dumps({"cwd": CWD}))

    def message(self, role, *blocks):
        key, at = self.tick()
        self.messages.append({"id": key, "role": role, "content": blocks, "ts": _ms(at)})
        document = {"version": 1, "messages": self.messages, "system_prompt": "Be brief"}
        (self.home / self.file).write_text(json.dumps(document, indent=2))
        self.written()

    def prompt(self, text, *blocks):
        typed = {"type": "text", "text": f'<user_input mode="act">{text}</user_input>'}
        self.message("user", typed, *blocks)

    def call(self, tool, given, *outputs):
        self.message("assistant", {"type": "tool_use", "id": "c", "name": tool, "input": given})
        results = [{"query": "", "result": output, "success": True} for output in outputs]
        self.message("user", {"type": "tool_result", "tool_use_id": "c", "content": results})

    def read(self, path, text):
        self.call("read_files", {"files": [{"path": f"{CWD}/a.txt"}, {"path": path}]}, "a", text)

    def run(self, command, output):
        self.call("run_commands", {"commands": ["pwd", command]}, CWD, output)

    def attach(self, path, text):
        self.prompt(f"Explain {path}", {"type": "file", "path": path, "content": text})


class Cursor(_Writer):
    """Its transcripts have no results."""

    agent = "cursor"
    file = ".cursor/projects/srv-app/agent-transcripts/abcdef12-0000/abcdef12-0000.jsonl"

    def line(self, role, *blocks):
        self.append({"role": role, "message": {"content": blocks}})

    def prompt(self, text, context=""):
        self.line("user", {"type": "text", "text": f"{context}<user_query>\n{text}\n</user_query>"})

    def attach(self, path, text):
        quoted = f'<code_selection path="{path}" lines="1-1">\n{text}\n</code_selection>'
        self.prompt(f"Explain {path}", f"<attached_files>\n{quoted}\n</attached_files>\n")


class VSCode(_Writer):
    agent = "vscode"
    file = ".config/Code/User/workspaceStorage/0a1b2c/chatSessions/abcdef12-0000.jsonl"

    def begin(self):
        self.append({"kind": 0, "v": {"creationDate": _ms(_BEGAN), "requests": []}})

    def prompt(self, text, **metadata):
        key, at = self.tick()
        turn = {"requestId": f"request_{key}", "timestamp": _ms(at), "message": {"text": text}}
        self.append(
            {"kind": 2, "k": ["requests"], "v": [{**turn, "result": {"metadata": metadata}}]}
        )

    def call(self, tool, given, output):
        rounds = [{"toolCalls": [{"id": "c", "name": tool, "arguments": json.dumps(given)}]}]
        results = {"c": {"content": [{"value": output}]}}
        self.prompt("Go on", toolCallRounds=rounds, toolCallResults=results)

    def read(self, path, text):
        self.call("read_file", {"filePath": path}, text)

    def run(self, command, output):
        self.call("run_in_terminal", {"command": command}, output)


WRITERS = (Claude, Codex, Copilot, Gemini, OpenCode, OpenCodeV2)
WRITERS += (Cline, Cursor, Kilo, Pi, Qwen, VSCode)


def _ms(moment):
    return int(moment.timestamp() * 1000)
