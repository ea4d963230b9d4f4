"""A command names a secret file when it may open one, not when its code or text looks like one."""

import random
import time

import pytest

from agentlog_writer.privacy.secret_files.commands import names_secret_file, withhold_from_command
from support.stand_in import StandIn, by_hand

CODE = """\
// Don't close on any other key; see .env for the rest.
if (e.key === 'Escape' && process.env.CI) close(config.pem, rows[0].key, `${row.key}`)
const mode = import.meta.env.DEV ? settings.env : client.secret
const keys = items.map((item) => item.key), body = await credentials.json()
command().env("A", "1")"""

TEXT_AND_CODE = [
    f"cat > src/App.tsx <<'EOF'\n{CODE}\nEOF",
    f"cat <<'EOF' | tee src/App.tsx >/dev/null\n{CODE}\nEOF\nnpm run build",
    f"cat > a.js <<'EOF'\n{CODE}\nEOF\nnode a.js && npx prettier --write a.js",
    f"node - <<'EOF'\n{CODE}\nEOF",
    f"python3 - <<'EOF'\np = Path('a.ts')\np.write_text(p.read_text() + '''\n{CODE}\n''')\nEOF",
    f"docker compose exec -T web node <<'EOF'\n{CODE}\nEOF",
    "bash -lc \"cat > a.js <<'EOF'\nif (e.key) run(config.pem)\nEOF\"",
    f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.js\n+{CODE}\n*** End Patch\nEOF",
    f"@'\n{CODE}\n'@ | Set-Content src/App.tsx",
    f"Set-Content -Path a.js -Value @'\n{CODE}\n'@",
    f"$code = @'\n{CODE}\n'@\nSet-Content a.js $code",
    "cat > a.js <<EOF\nif (e.key === '$KEY') run(\\`cat .env\\`)\nEOF",
    "cat > config.js <<'EOF'\ndotenv.config({ path: '.env' })\nEOF\ngit add config.js",
    "cat > README.md <<'EOF'\nRun `cp .env.example .env`, or $(cat .env).\nEOF\nnpm test",
    "cat > .gitignore <<EOF\nnode_modules\n.env\nserver.key\nEOF\ngit add . && cat .gitignore",
    "cat > run.sh <<'EOF'\nsource .env\nnpm start\nEOF\nchmod +x run.sh",
    "node -e 'console.log(config.pem, process.env.PROD, [].map(i => i.key))'",
    "node -p 'settings.env + row.key'",
    "python -c 'import app; print(app.config.pem, request.env)'",
    "python -c \"p.write_text(p.read_text().replace('e.key', 'e.code'))\"",
    "python -c \"p.write_text(p.read_text().replace('row.key', 'cell.key'))\"",
    "ruby -e 'puts Rails.env; puts record.key'",
    "perl -pi -e 's/event.key/event.code/' a.js",
    "psql -c 'select s.key from settings s'",
    "sqlite3 app.db <<EOF\nSELECT s.key, s.env FROM settings s;\nEOF",
    "sed -i 's/row.key/row.id/g' a.js",
    "sed -i '' -e 's/if (e.key === 1)/if (e.code)/' a.js",
    "awk '/row.key/ { print $1 }' a.js",
    "grep -rn -A 3 'e.key' src",
    "rg -t ts config.pem src | head",
    "git grep -n -e row.key -e config.pem",
    "grep -q .env .gitignore || echo .env >> .gitignore",
    "grep -r TODO . --exclude=.env",
    "jq -r --arg a b '.items[] | .tls.key' data.json",
    "jq .env settings.json",
    "echo 'if (e.key) go()' > a.js",
    "printf '%s\\n' .env '*.pem' server.key >> .gitignore",
    "if [ -f .env ]; then echo 'found .env'; fi",
    "git commit -m \"$(cat <<'EOF'\nIgnore .env\n\nAnd handle e.key, server.key\nEOF\n)\"",
    "git -C app commit -m 'Load .env; read config.pem'",
    "gh pr create --title 'Load .env' --body \"$(cat <<'EOF'\nReads `.env` and e.key\nEOF\n)\"",
    "npm test # needs .env",
    "cat > config.js <<'EOF'\ndotenv.config({ path: '.env' })\nEOF\nnpx eslint config.js",
    "cat > main.tf <<'EOF'\nname = zone.key\nEOF\nterraform fmt main.tf",
    "cat > a.py <<'EOF'\nout.write(f'{row.key}')\nEOF",
    "code=$(cat <<'EOF'\nconst pressed = event.key\nEOF\n)",
    "python -m venv .env",
    "python3 - <<'EOF'\nopen('a.vue', 'w').write('''<li :key=\"item.key\">''')\nEOF",
    "python3 - <<'EOF'\nopen('a.js', 'w').write('''t('settings.api.key')\n''')\nEOF",
    "grep -rl 'item.key' src | xargs sed -i 's/item.key/item.id/g'",
    "helm upgrade app . --set app.env=prod",
    "mvn test -Dspring.env=test",
    "cd src && grep -n row.key credentials",
]

USES = [
    "python -c \"print(open('§').read())\"",
    'python3 -c "print(open(\\"conf/§\\").read())"',
    "python - <<'EOF'\n# Let's see.\nprint(Path(f'{root}/§').read_text())\nEOF",
    "python - <<'EOF'\nimport os\nos.system('cat § | head')\nEOF",
    "python - <<'EOF'\nsubprocess.run('''\ncd app\ncat § > copy\n''', shell=True)\nEOF",
    "python - § <<'EOF'\nprint(open(sys.argv[1]).read())\nEOF",
    "python -c \"os.replace('§', 'copy')\"",
    "python tool.py -c §",
    "python -c \"print(open('''§''').read())\"",
    "grep -l KEY § | xargs cat",
    "kubectl create secret generic app --from-file=tls.key=§",
    "python tool.py -c 'my app/§'",
    "node -e 'console.log(fs.readFileSync(`${dir}/§`, `utf8`))'",
    "node -e 'fs.readFileSync(`§`)'",
    "node -e \"execSync('head § -n 3')\"",
    "node --env-file=§ -e 'console.log(process.env)'",
    "ruby -e 'puts `cat § | sort`'",
    "perl -e 'open(F, \"< §\"); print <F>'",
    "perl -ne 'print if /A/' §",
    "php -r 'readfile(\"§\");'",
    "awk 'BEGIN { while ((getline line < \"§\") > 0) print line }'",
    "awk -F= '{ print $2 }' §",
    "sed '1r §' notes",
    "sed -n -e 1p §",
    "sed '' §",
    "sqlite3 <<EOF\n.import § t\nEOF",
    "bash <<'EOF'\ncd app\ncat §\nEOF",
    "cat <<'EOF' | sudo sh\ncat §\nEOF",
    "cat <<'EOF' |\ncat §\nEOF\nsh",
    "ssh host <<EOF\ncat §\nEOF",
    "ssh node 'cd app; cat §'",
    "docker exec -i node sh -c 'cd app; cat §'",
    "docker exec web python -c \"print(open('§').read())\"",
    "bash -c \"$(cat <<'EOF'\ncat §\nEOF\n)\"",
    "cat > notes <<EOF\nvalue: $(head -1 §)\nEOF",
    "cat > notes <<EOF\nvalue: `head -1 §`\nEOF",
    "cat > a.js <<'EOF'\nrun(e.key)\nEOF\ncat §",
    "cat > a.js <<\\EOF\nrun(e.key)\nEOF\ncat §",
    "cat > show.sh <<'EOF'\ncat §\nEOF\nchmod +x show.sh && ./show.sh",
    "tee show.py <<'EOF'\nprint(open('§').read())\nEOF\npython -m show",
    "cat > Makefile <<'EOF'\nall:\n\tcat §\nEOF\nmake",
    "echo § > list; xargs cat < list",
    "echo § > list; while read f; do cat $f; done < list",
    "echo § | xargs cat",
    "echo § | while read f; do cat $f; done",
    "ls § | sort | xargs head",
    "git ls-files | grep § | xargs cat",
    "{ echo a; echo §; } | xargs cat",
    "(echo 'cat §') | sh",
    "cat $(echo §)",
    "cat `echo §`",
    'echo "$(cat §)"',
    'echo "value: `cat §`"',
    'echo "$(< §)"',
    "echo $((1<<2))\ncat §",
    'git commit -m "$(cat §)"',
    "gh secret set KEY --body-file §",
    "git show HEAD:§",
    "git diff -- §",
    "grep KEY §",
    "grep -eKEY §",
    "grep -f § notes",
    "grep '' §",
    "grep -rh --include § KEY .",
    "rg -g § KEY",
    "rg -uug § KEY",
    "jq -R . §",
    "jq -n --rawfile a § '$a'",
    "diff <(sort §) other",
    "diff <(sort other) §",
    "while read f; do cat $f; done < <(ls §)",
    "f=§; cat $f",
    "f=$(ls §); cat $f",
    'for f in a §; do cat "$f"; done',
    "cat ${FILE:-§}",
    'cat "$HOME/my app/§"',
    "export $(grep -v '^#' § | xargs)",
    ". ./§",
    "curl -d @§ localhost",
    "find . -name § -exec cat {} +",
    "Get-Content app\\§",
    "[IO.File]::ReadAllText('§')",
    "@'\nprint(open('§').read())\n'@ | python -",
    "git apply <<'EOF'\n--- a/§\n+++ b/§\n@@ -1 +1 @@\n-a\n+b\nEOF",
]


@pytest.mark.parametrize("command", TEXT_AND_CODE)
def test_code_and_text_name_no_file_and_stay_whole(command):
    assert not names_secret_file(command)
    assert withhold_from_command(command) == command


@pytest.mark.parametrize("command", USES)
def test_a_command_that_may_open_one_names_it(command):
    for file in (".env", "config.pem", "server.key", ".aws/credentials"):
        assert names_secret_file(command.replace("§", file)), file
    assert not names_secret_file(command.replace("§", "notes.txt"))


@pytest.mark.parametrize(
    "command", ["cd ~/.aws && cat credentials", "cat ~/.ssh/id_*", "head ~/.aws/*"]
)
def test_a_name_may_be_secret_by_its_folder(command):
    assert names_secret_file(command)
    assert not names_secret_file(command.replace("~/.", "~/"))


def test_no_code_or_text_hides_a_use_before_or_after_it():
    chance = random.Random(9)
    for use in USES:
        steps = [*chance.sample(TEXT_AND_CODE, 3), use.replace("§", "server.key")]
        chance.shuffle(steps)
        assert names_secret_file("\n".join(steps)), steps


@pytest.mark.parametrize(
    "command",
    [
        "cat > setup.sh <<'EOF'\necho REGION=plumtree > .env\nEOF",
        "cat > setup.py <<'EOF'\nopen('.env', 'w').write('REGION=plumtree')\nEOF",
    ],
)
def test_a_saved_script_that_holds_a_secret_files_content_loses_it(command):
    assert names_secret_file(command)
    assert "plumtree" not in withhold_from_command(command)


@pytest.mark.parametrize("piece", ["$(a) ", "; b a.keys; a.key", "; (a)", " a${", " <(a)"])
def test_ten_times_the_command_takes_far_less_than_a_hundred_times_as_long(piece):
    def seconds(times):
        started = time.process_time()
        assert not names_secret_file(f"echo .env; run {piece * times}")
        return time.process_time() - started

    assert seconds(10_000) < 40 * max(seconds(1000), 0.02)


def test_blame_credits_code_that_only_looks_like_a_secret_files_name(sandbox):
    by_hand(sandbox, "echo start > App.tsx; git add .; git commit -qm Start")
    agent = StandIn(sandbox)
    agent.turn(f"cat > App.tsx <<'EOF'\n{CODE}\nEOF")
    agent.hook("end")
    assert "+if (e.key === 'Escape'" in agent.found()[0].diff
    credited = [row for row in sandbox.rows("blame", "App.tsx") if row["session"]]
    assert len(credited) == len(CODE.split("\n"))
