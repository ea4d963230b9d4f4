"""A long command is credited with a file only if something shows that it wrote it."""

import time

import pytest

from agentlog_format import FileChange
from agentlog_format.times import now
from agentlog_hooks.worktree.evidence import CommandEvidence
from agentlog_hooks.worktree.judgement import UNEXPLAINED
from agentlog_hooks.worktree.observations import ToolRun
from agentlog_hooks.worktree.scripts import Scripts

SAVES = "echo 'rate = 0.19' >> src/billing.py; echo 'ask about my raise' > note.md"
NEW_CODE = "@@\n+def refund(order): pass"
REFORMATTED = "@@\n-x=f( 'a' )\n+x = f(\n+    \"a\",\n+)"


@pytest.fixture
def billing(user):
    user("echo 'total = 0' > src/billing.py; git add .; git commit -qm Billing")


def test_what_the_user_saves_during_a_test_run_is_only_named(sandbox, user, billing, agent):
    def save_and_wait():
        user(SAVES)
        time.sleep(2)

    agent.prompt()
    agent.shell(
        "PYTHONDONTWRITEBYTECODE=1 python3 -m unittest src/billing.py; echo x >> a.txt",
        meanwhile=save_and_wait,
    )
    assert agent.changes() == [("a.txt", "modified", 1, 0)]
    assert agent.unknown() == [{"reason": UNEXPLAINED, "files": ["note.md", "src/billing.py"]}]
    assert [row["session"] for row in sandbox.rows("blame", "src/billing.py")] == [None, None]
    assert sandbox.rows("why", "src/billing.py") == []
    assert "note.md" in sandbox.run("show", "main").stdout
    assert sandbox.files_holding("my raise") == []


def test_a_later_edit_of_the_file_does_not_hand_the_users_save_to_a_command(
    sandbox, user, billing, agent
):
    agent.prompt()
    agent.shell("git push", hook=False)
    user(SAVES)
    agent.edit("src/billing.py", (sandbox.repo / "src/billing.py").read_text() + "tax = 1\n")
    assert agent.changes() == []


def test_a_script_that_the_agent_wrote_and_removed_still_names_its_files(user, billing, agent):
    agent.prompt()
    agent.edit("job.py", "open('b.txt', 'a').write(compute())\n")
    runs = "echo 42 >> b.txt; rm job.py"
    agent.slow_shell("python3 job.py && rm job.py", runs, meanwhile=lambda: user(SAVES))
    assert [file for file, *_ in agent.changes()] == ["b.txt", "job.py"]


@pytest.mark.parametrize(
    "command", ["jj edit xyz", "jj new main", "hg update -r 7", "sl goto abc", "sh ../switch.sh"]
)
def test_what_other_version_control_checks_out_is_nobodys(sandbox, user, billing, agent, command):
    (sandbox.folder / "switch.sh").write_text("jj edit xyz\n")
    agent.prompt()
    agent.shell(f"{command}; echo typed >> a.txt", meanwhile=lambda: user(SAVES))
    assert agent.changes() == [("a.txt", "modified", 1, 0)]


@pytest.mark.parametrize("command", ["jj commit -m Done", "jj new -m Next", "jj git push", "hg ci"])
def test_an_edit_that_other_version_control_only_records_is_credited(agent, command):
    agent.turn(f"seq 40 42 >> a.txt; {command}")
    assert agent.changes() == [("a.txt", "modified", 3, 0)]


def test_an_edit_that_jj_commits_in_a_repository_shared_with_git_is_credited(agent):
    """`jj commit` moves git's HEAD, and gives this reason."""
    commit = "git commit-tree -p HEAD -m Done $(git write-tree)"
    runs = f"seq 40 42 >> a.txt; git add .; git update-ref -m 'export from jj' HEAD $({commit})"
    agent.prompt()
    agent.slow_shell("seq 40 42 >> a.txt; jj commit -m Done", runs)
    assert agent.changes() == [("a.txt", "modified", 3, 0)]


def explains(folder, command, path, op="modified", diff=NEW_CODE):
    change = FileChange(t=now(), file=path, op=op, lines_delta=0, diff=diff)
    evidence = CommandEvidence(
        ToolRun(0, 30_000, command=command, text=command), Scripts(str(folder), list)
    )
    return evidence.explains(change, is_tracked=op != "created")


@pytest.mark.parametrize(
    ("command", "path", "op"),
    [
        ("sed -i 's/a/b/' src/billing.py && pytest", "src/billing.py", "modified"),
        ("cd src && perl -pi -e 's/a/b/' *.py && make test", "src/billing.py", "modified"),
        ('for f in src/*.py; do sed -i s/a/b/ "$f"; done; pytest', "src/billing.py", "modified"),
        ("find . -name '*.py' | xargs sed -i s/a/b/; pytest", "src/billing.py", "modified"),
        ("grep -rl old . | xargs sed -i s/old/new/", "src/billing.py", "modified"),
        ('f=src/billing.py; echo x >> "$f"; pytest', "src/billing.py", "modified"),
        ("cat > 'src/my app.py' <<'EOF'\nx\nEOF\npytest", "src/my app.py", "created"),
        ("slow-tool | tee docs/report.md", "docs/report.md", "created"),
        ("for n in 1 2; do slow-tool > data/$n.csv; done", "data/1.csv", "created"),
        ("rm -r old && npm test", "old/deep/a.js", "deleted"),
        ("git mv lib pkg && go test ./...", "pkg/a.go", "created"),
        ("cp ../x/billing.py . && pytest", "billing.py", "modified"),
        ("cp ../x/*.py src/ && pytest", "src/billing.py", "modified"),
        ("cp -r ../template src/ && pytest", "src/template/billing.py", "created"),
        ("git apply <<'EOF'\n+++ b/src/a.py\nEOF\npytest", "src/a.py", "modified"),
        ("python - <<'EOF'\nopen('src/a.py', 'w').write(s)\nEOF\npytest", "src/a.py", "modified"),
        ("""node -e "fs.writeFileSync('a.json', s)" && jest""", "a.json", "modified"),
        (
            "cat >/tmp/j.py <<E\nPath(f'm{i}.py').write_text(s)\nE\npython /tmp/j.py",
            "m1.py",
            "created",
        ),
        ("curl -o assets/logo.svg https://example.com/logo", "assets/logo.svg", "created"),
        ("slow-tool --out-dir=client spec.yaml", "client/api.ts", "modified"),
        ("slow-tool src/billing.py", "src/billing.py", "modified"),
        ("black .", "src/billing.py", "modified"),
        ("npx eslint --fix src", "src/app.tsx", "modified"),
        ("npm run lint:fix", "src/app.tsx", "modified"),
        ("./gradlew ktlintFormat", "src/App.kt", "modified"),
        ("cargo clippy --fix", "src/main.rs", "modified"),
        ("go generate ./...", "api/user.pb.go", "modified"),
        ("python manage.py makemigrations && pytest", "shop/migrations/0002_a.py", "created"),
        ("rails g model Invoice && rails test", "app/models/invoice.rb", "created"),
        ("npm create vite web", "web/README.md", "created"),
        ("npx create-vite@latest web && cd web && npm install", "web/src/App.jsx", "created"),
        ("django-admin startproject shop", "shop/urls.py", "created"),
        ("npx shadcn@latest add button", "components/ui/button.tsx", "created"),
        ("php artisan make:model Invoice", "app/Invoice.php", "created"),
        ("mix phx.gen.html Accounts User users", "lib/user.ex", "created"),
        ("dotnet ef migrations add Init", "Migrations/1_Init.cs", "created"),
        ("rails db:migrate", "db/schema.rb", "modified"),
        ("npx jscodeshift -t ../rename.js src", "src/app.ts", "modified"),
        ("git clone https://example.com/zlib.git", "zlib/inflate.c", "created"),
        ("npm install left-pad", "package.json", "modified"),
        ("go mod tidy && go test ./...", "go.mod", "modified"),
        ("cargo test", "Cargo.lock", "modified"),
        ("npx jest -u", "src/__snapshots__/a.test.js.snap", "modified"),
        ("go test ./... -update", "cmd/testdata/help.txt", "modified"),
        ("npm run build", "dist/app.js", "created"),
    ],
)
def test_ordinary_work_has_evidence(tmp_path, command, path, op):
    assert explains(tmp_path, command, path, op)


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "pytest src/billing.py -k format",
        "cat src/billing.py; git add src/billing.py note.md; npm test > log.txt",
        "python src/billing.py",
        "go test ./... -run Generate",
        "sleep 30; echo done > done.txt",
        "npm run build",
        "npm install",
        "cargo fmt",
        "prettier --check .",
        "ruff check src/billing.py",
        "black --check src/billing.py",
        "ruff format . && pytest",
        "make fmt lint test",
        "mkdir -p src && slow-tool src",
        "cp src/billing.py /tmp/backup && pytest",
        "sed -n 1,9p src/billing.py; sed s/a/b/ src/billing.py | slow-tool",
        "grep -rl old . | xargs sed -i s/old/new/ && pytest",
        "cat > a.txt <<'EOF'\n> note.md\nEOF\npytest",
        "git commit -am 'Fix src/billing.py and note.md'",
        "docker build -t app .",
        "make gen",
        "git push -u origin topic > $LOG",
        "npm run fmt:check",
        "cp ../new.py src/ && pytest",
        "mv old.py src/ && pytest",
        "docker compose -f src/billing.py up",
        "slow-tool --config src/billing.py --input=note.md",
        "pandoc note.md src/billing.py -o all.pdf",
        "code --wait note.md src/billing.py",
    ],
)
def test_these_say_nothing_of_a_new_function_or_a_note(tmp_path, command):
    assert not explains(tmp_path, command, "src/billing.py")
    assert not explains(tmp_path, command, "note.md", "created")


@pytest.mark.parametrize(
    "command", ["ruff format . && pytest", "make fmt test", "pre-commit run -a", "git commit -am A"]
)
def test_a_formatter_among_other_steps_explains_a_file_whose_words_stayed(tmp_path, command):
    assert explains(tmp_path, command, "src/billing.py", diff=REFORMATTED)
    assert not explains(tmp_path, "pytest", "src/billing.py", diff=REFORMATTED)


@pytest.mark.parametrize(
    "command", ["python manage.py migrate", "docker compose create", "terraform init", "npm test"]
)
def test_these_say_nothing_of_a_new_source_file(tmp_path, command):
    assert not explains(tmp_path, command, "src/build/steps.py", "created")


def test_a_note_is_not_taken_for_a_generated_file_during_tests(tmp_path):
    (tmp_path / "note.md").write_text("Generated by me, last night")
    assert not explains(tmp_path, "npm test", "note.md", "created")


@pytest.mark.parametrize(("command", "credited"), [("slow-tool", 6), ("pytest", 0)])
def test_a_folder_of_new_files_is_a_programs_work(user, billing, agent, command, credited):
    agent.prompt()
    runs = "mkdir api; for n in $(seq 6); do seq 9 > api/$n.ts; done"
    agent.slow_shell(command, runs, meanwhile=lambda: user(SAVES))
    assert [file for file, *_ in agent.changes()] == [f"api/{n + 1}.ts" for n in range(credited)]


def test_a_replacement_in_unnamed_files_is_known_by_its_words(tmp_path):
    command = "git grep -l getUser | xargs sed -i 's/getUser/loadUser/' && npm test"
    assert explains(tmp_path, command, "a.js", diff="@@\n-getUser(id)\n+loadUser(id)")


def test_a_script_on_disk_is_read(tmp_path):
    (tmp_path / "ci").mkdir()
    (tmp_path / "ci/all").write_text("#!/bin/sh\ndate > stamp.txt\npytest src/billing.py\n")
    assert explains(tmp_path, "./ci/all", "stamp.txt")
    assert not explains(tmp_path, "./ci/all", "src/billing.py")


@pytest.mark.parametrize("is_the_agents", [True, False])
def test_a_formatter_explains_a_new_file_whose_old_text_no_snapshot_holds(
    user, agent, is_the_agents
):
    user("echo 'x=f(1)' > theirs.py")
    agent.prompt()
    agent.edit("ours.py", "x=f(1)\n")
    name, text = ("ours.py", "x = f(\\n1,\\n)") if is_the_agents else ("theirs.py", "x = f(1)")
    agent.slow_shell("make fmt test", f"printf '{text}\\n' > {name}")
    assert ([file for file, *_ in agent.changes()], agent.unknown()) == ([name], [])
