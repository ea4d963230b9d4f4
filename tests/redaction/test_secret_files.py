"""The content of secret files is never stored."""

from datetime import datetime, timezone

import msgspec
import pytest

from agentlog_format import Command, Event, FileChange, HarnessMsg, ToolCall
from agentlog_writer.home import default_home
from agentlog_writer.home.policies import make_policy
from agentlog_writer.privacy.config import Config
from agentlog_writer.privacy.secret_files.commands import names_secret_file
from agentlog_writer.privacy.secret_files.names import is_secret_file
from agentlog_writer.privacy.secret_files.records import SecretFiles
from agentlog_writer.privacy.secrets import Redactor

NOW = datetime(2026, 1, 1, tzinfo=timezone.utc)
# No rule knows this for a secret: only the file it is in does.
CONTENT = "REGION=plumtree"


def stored(*records, redactor=None):
    files = SecretFiles(redactor, keeps_results=True)
    for record in records:
        files.withhold(record)
    once = msgspec.json.encode(records).decode()
    for record in records:
        files.withhold(record)
    assert msgspec.json.encode(records).decode() == once
    return once


def call(result=None, file=None, **arguments):
    return ToolCall(t=NOW, tool="tool", input=arguments, result=result, file=file)


def message(kind, content):
    return HarnessMsg(t=NOW, kind=kind, content=content)


@pytest.mark.parametrize(
    "path",
    [
        *[".env", "app/.env.local", "C:\\app\\.ENV.production", "prod.env", ".env~", ".envrc"],
        *["~/.ssh/id_ed25519", "tls/server.key", "cert.p12", "C:\\Users\\a\\.aws\\credentials"],
        *["config/secrets.yml", "credentials.json", "service-account.json", ".npmrc", ".netrc"],
        *["/run/secrets/db", "prod.tfvars", "/home/a/.kube/config", "/etc/ssh/ssh_host_rsa_key"],
    ],
)
def test_secret_files_are_known_by_name(path):
    assert is_secret_file(path)
    assert names_secret_file(f"cat '{path}'")


@pytest.mark.parametrize(
    "path",
    [
        *[".env.example", ".env.sample", "id_rsa.pub", "public.pem", "src/env.py", "secrets.py"],
        *["docs/secrets.md", "config", "src/credentials", "environment.yml", ".env.d.ts", ""],
    ],
)
def test_other_files_are_not(path):
    assert not is_secret_file(path)


@pytest.mark.parametrize(
    "command",
    [
        "ls -la .env",
        "git add .gitignore && git commit -m 'Ignore .env'",
        "cat .env.example",
        "node -e 'console.log(process.env)'",
        "jq .key data.json",
    ],
)
def test_commands_that_show_no_secret_file_keep_their_output(command):
    assert "output" in stored(call("output", command=command))


@pytest.mark.parametrize(
    "command",
    ["cat .env", "cd app; head<.env", "ls $(cat .env)", "sed -n 1,5p .env*", "type app\\.env"],
)
def test_a_command_that_reads_one_stays_and_its_output_goes(command):
    record = call(CONTENT, command=command)
    assert "plumtree" not in stored(record)
    assert record.input == {"command": command}


@pytest.mark.parametrize(
    "command",
    [
        "cat > .env <<EOF\nA=1\n§\nEOF",
        "cat <<'END' | sudo tee -a app/.env\n§\nEND",
        "cat <<-EOF >>.env\n\t§\n\tEOF",
        "echo § >> .env",
        'echo "A=1; B=2\n§" > "${HOME}/my app/.env"',
        "printf '%s\\n' '§' | tee -a .env >/dev/null",
        "sed -i 's/^REGION=.*/§/' .env",
        "sed -i '' -e 's|x|§|' .env.local",
        "tee .env <<< '§'",
        "{ echo A=1; echo §; } > .env",
        "(echo §) | tee .env",
        "bash -lc \"echo '§' >> .env\"",
        "ssh host <<EOF\necho § >> .env\nEOF",
        "python - <<EOF\ntext = '§'\nopen('.env', 'w').write(text)\nEOF",
        "python -c \"open('.env', 'a').write('§')\"",
        "echo § |\n  tee .env",
        "echo § > $(pwd)/.env",
        "echo `date`§ > `pwd`/.env",
        "echo $((1<<2))\necho § > .env",
        'sh -c "cat > .env <<EOF\n§\nEOF"',
        "@'\n§\n'@ | Set-Content .env",
        "Add-Content -Path .env -Value '§'",
        "apply_patch <<EOF\n*** Begin Patch\n*** Add File: .env\n+§\n*** End Patch\nEOF",
    ],
)
def test_a_command_that_writes_one_loses_only_the_content(command):
    record = call(command=f"cd app && {command.replace('§', CONTENT)}\nnpm run build")
    assert "plumtree" not in stored(record)
    assert record.input["command"].startswith("cd app && ")
    assert record.input["command"].endswith("\nnpm run build")


@pytest.mark.parametrize(
    "command",
    [
        "echo .env >> .gitignore",
        "cp .env.example .env",
        "cat .env.example > .env",
        "cat > README.md <<EOF\nCopy .env.example to .env and write your key in it.\nEOF",
    ],
)
def test_a_command_that_holds_no_content_is_unchanged(command):
    record = call(command=command)
    stored(record)
    assert record.input == {"command": command}


@pytest.mark.parametrize("file", [None, ".env", "app.py"])
@pytest.mark.parametrize(
    "patch",
    [
        "*** Update File: .env\n@@ §\n §\n-§\n+§\n*** Update File: app.py\n@@\n+print(1)\n",
        "*** Add File: app.py\n+print(1)\n*** Update File: .env\n*** Move to: old\n+§\n",
        "diff --git a/.env b/.env\n--- a/.env\n+++ /dev/null\n@@ -1 +0,0 @@ §\n-§\n"
        "diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -0,0 +1 @@\n+print(1)\n",
    ],
)
def test_a_patch_loses_only_the_secret_files_part_even_if_it_failed(patch, file):
    failure = f"Failed to find expected lines:\n{CONTENT}"
    text = stored(call(failure, file, patchText=patch.replace("§", CONTENT)))
    assert "plumtree" not in text
    assert "+print(1)" in text


@pytest.mark.parametrize(
    "record",
    [
        call(CONTENT, ".env", file_path="/app/.env", old_string=CONTENT, new_string=CONTENT),
        call(CONTENT, ".env", target="/app/.env", text=CONTENT),
        call(CONTENT, pattern="REGION", path="/app/.env"),
        call(CONTENT, pattern="REGION", glob=".env*"),
        call(CONTENT, paths=["a.py", ".env"]),
        call(files=[{"path": ".env", "content": CONTENT}]),
        FileChange(t=NOW, file=".env", op="modified", lines_delta=1, diff=f"@@\n+{CONTENT}"),
        Event(t=NOW, kind="unknown", raw=f'{{"filename":"/app/.env","content":"{CONTENT}"}}'),
        message("injected", f'<file name="a.py">\n</file>\n<file name=".env">\n{CONTENT}\n</file>'),
        message("command", f"!echo {CONTENT} >> .env"),
        message("injected", f"<ide_selection>The lines 1 to 2 from /my app/.env:\n{CONTENT}"),
    ],
)
def test_any_record_about_one_keeps_its_name_alone(record):
    text = stored(record)
    assert "plumtree" not in text
    assert ".env" in text or isinstance(record, Event)


def test_a_wider_search_loses_only_the_secret_files_lines():
    record = call(f"./.env:3:{CONTENT}\n.env-4-{CONTENT}\napp.py:1:REGION", command="grep -r R .")
    assert "plumtree" not in stored(record)
    assert record.result.endswith("\napp.py:1:REGION")


@pytest.mark.parametrize(
    ("source", "is_kept"),
    [
        ({"command_line": "cat .env"}, False),
        ({"command_line": "cd app && grep REGION .env.local | sort"}, False),
        ({"command_line": "cat regions.txt"}, True),
        ({"command": Command(name="status")}, True),
        ({}, False),
    ],
)
def test_output_is_judged_by_the_command_that_printed_it(source, is_kept):
    output = HarnessMsg(t=NOW, kind="output", content=CONTENT, **source)
    (line,) = make_policy(default_home(), Config(log_tool_results=True)).lines([output])
    assert (b"plumtree" in line) == is_kept
    assert b"command_line" not in line


def test_output_and_its_command_line_are_left_out_by_default():
    output = HarnessMsg(t=NOW, kind="output", content=CONTENT, command_line="cat regions.txt")
    (line,) = make_policy(default_home(), Config()).lines([output])
    assert b"plumtree" not in line
    assert b"regions" not in line


def test_a_password_read_from_one_is_known_when_the_agent_repeats_it():
    redactor, password = Redactor(), "plum" + "Tree-4711"
    stored(call(f"     1→DB_PASSWORD={password}", ".env", file_path=".env"), redactor=redactor)
    assert redactor.redact(f"I log in with {password}.") == "I log in with [REDACTED:password]."
