import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlog_query.model import label_values as values
from agentlog_query.model.launches import find_launches
from agentlog_query.model.purposes import purpose_of
from agentlog_writer.privacy.shell_steps import shell_steps

COMMANDS = {
    values.TEST: [
        "pytest -q tests/",
        "cd api && CI=1 uv run --with httpx pytest -x 2>&1 | tail -20",
        ".venv/bin/python3.12 -m pytest > /tmp/out.log",
        "python manage.py test",
        r".venv\Scripts\pytest.exe -q",
        "hatch run test:cov",
        "go test ./... >/dev/null",
        "cargo +nightly test --all",
        "./gradlew clean :app:testDebugUnitTest",
        "mvn -q clean test",
        "sbt test",
        "npm run test:unit",
        "pnpm --filter web test",
        "npx vitest run",
        "node --test",
        "timeout 60 make test",
        "ls && npm ci && npm test; git status",
        "# sleep first?\nbash -lc 'pytest -k \"a or b\"'",
    ],
    values.CHECK: [
        "ruff check . && ruff format --check",
        "poetry run mypy src",
        "go vet ./...",
        "cargo clippy -- -D warnings",
        "mvn install -DskipTests",
        "./gradlew spotlessApply",
        "npx tsc --noEmit",
        "yarn lint",
        "make",
    ],
    values.INSTALL: [
        "pip install pytest",
        "python3 -m venv .venv && source .venv/bin/activate",
        "uv add --dev pytest",
        "go mod tidy",
        "cargo add serde",
        "npm i -D jest",
        "sudo apt-get install -y jq",
    ],
    values.CHANGE_GIT: [
        "git add -A && git commit -m \"$(cat <<'EOF'\nDon't sleep; run pytest (twice)\nEOF\n)\"",
        "git -C api fetch",
        "git branch -D old",
        "git stash",
    ],
    values.INSPECT_GIT: [
        "git --no-pager log --grep commit | head",
        "git branch -a",
        "git stash list 2>/dev/null",
    ],
    values.PULL_REQUEST: ["git push && gh pr create --fill"],
    values.WAIT: ["sleep 5 && curl localhost", "while ! test -f done; do sleep 1; done"],
    values.SERVICE: ["curl -s localhost/health | jq .", "docker compose up -d"],
    values.READ: [
        "grep -rn 'pytest > x' . 2>/dev/null | sort",
        "sed -n 1,20p a.py; echo ---; cat b.py",
    ],
    None: [
        "",
        "cat > a.py <<EOF\npytest\nEOF",
        "sed -i s/a/b/ a.py",
        "cat a | sort > b",
        "./deploy.sh && cat log",
        "python script.py | grep x",
        "cargo run -- test",
        "npm run dev",
        "echo 'git commit'",
    ],
}


@pytest.mark.parametrize(
    ("command", "purpose"), [(c, purpose) for purpose, some in COMMANDS.items() for c in some]
)
def test_a_command_has_the_purpose_of_the_programs_it_runs(command, purpose):
    assert purpose_of(shell_steps(command)) == purpose


PIECES = ["claude -p", "git", "sh -c", "cd", "$(", "<<", "EOF", *"'\"\\$`()|&;<># \n-x"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_can_be_read_as_a_command(command):
    assert purpose_of(shell_steps(command)) in (*values.PURPOSES, None)
    assert all(launch.agent == "claude" for launch in find_launches(command))


def test_deep_nesting_does_not_exhaust_the_stack():
    assert purpose_of(shell_steps("pytest " + '"$(' * 5000)) == values.TEST
