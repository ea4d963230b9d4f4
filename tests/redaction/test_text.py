"""Secrets go from text as people write it, and everything else stays."""

import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlog_writer.privacy.secrets import Redactor
from redaction.made_up import (
    PASSWORD_STYLES,
    SAMPLES,
    SIMPLE_STYLES,
    SURROUNDINGS,
    fill,
    fill_form,
    leaks,
    read_forms,
    through_a_line,
)


@pytest.mark.parametrize(
    "template",
    [
        "PGPASSWORD=«hunter2» psql",
        "POSTGRES_PASSWORD: «postgres»",
        "JWT_SECRET=«my-long-signing-secret»",
        "JWT_SECRET: «my-long-signing-secret»",
        'PASSWORD="«correct horse battery staple»"',
        "PASSWORD=«$ummer{d4}!» ./run",
        "PASSWORD=«x{a3}({a4};{a4}»",
        "PASSWORD=«x{a400}»",
        "PASSWORD='«pä{a6}ß»'",
        'password = "«a\\"{a8}\\\\z»"',
        "password = «swordfish»",
        "password:\t«{a8}7»",
        "password\t«{a8}7»",
        'password = "«+{b20}»"',
        "spring.datasource.password=«{a8}7»",
        "${DB_PASSWORD:-«{a8}7»}",
        "$env:API_TOKEN = '«{a20}»'",
        "ENV API_KEY «{a24}»",
        "java -Djavax.net.ssl.keyStorePassword=«{a8}7» -jar app.jar",
        'os.environ["API_KEY"] = "«{h32}»"',
        "process.env.JWT_SECRET || '«{a24}»'",
        "define('DB_PASSWORD', '«{a8}7»');",
        "'password' => '«{a8}»',",
        'password := "«{a8}»"',
        'user.setPassword("«{a8}7»")',
        'const apiKey =\n  "«{a32}»";',
        '<add key="ApiKey" value="«{a32}»"/>',
        "AccountName=store;AccountKey=«x{b85}==»;EndpointSuffix=core.windows.net",
        "AWS_SECRET_ACCESS_KEY=«/{b39}»",
        "aws_secret_access_key = «ab/cd{b35}»",
        "STRIPE_KEY=«{h32}»",
        "SECRET_KEY = '«django-insecure-{p40}»'",
        "SECRET_KEY_BASE=«{h128}»",
        "APP_KEY=«base64:{b43}=»",
        "client-key-data: «{b200}»",
        "machine example.com login me password «{a8}7»",
        "PRIVATE-TOKEN: «{w20}»",
        "grant_type=password&password=«{a8}7»&scope=all",
        "curl -X POST \\\n  -u 'me:«{a12}»' https://example.com",
        "**Password:** «{a8}7»",
        "My password is «swordfish».",
        "the password is `«open sesame»`",
        "set the admin password to «Summer{d4}!» please",
        "my api key is «{h32}»",
        "use the token «{a32}» for now",
        "q=a%20«sk-{a48}»",
        # Where nothing else can stand, a weak password goes too.
        "Server=db;UID=sa;PWD=«hunter2»;",
        "password: |\n  «swordfish»\nport: 5432",
        'variable "db_password" { default = "«swordfish»" }',
        "kind: Secret\ndata:\n  db: «c3dvcmRmaXNo»\ntype: Opaque",
        "echo «swordfish» | wrangler secret put DB",
        "az keyvault secret set --name db --value «swordfish»",
        'requests.get(url, auth=("admin", "«hunter2»"))',
        "page.getByLabel('Password').fill('«swordfish»')",
        "DB_PASSWORD_REPLICA=«swordfish»",
        "DB_PASSWORD_BILLING=«hunter2»",
    ],
)
def test_a_secret_goes_and_its_context_stays(template):
    text, (secret,) = fill(template, Random(3))
    before, _, after = (
        text.partition(secret) if text.count(secret) == 1 else text.rpartition(secret)
    )
    redacted = through_a_line(Redactor(), text)
    assert redacted.startswith(before + "[REDACTED:")
    assert redacted[len(before) :].partition("]")[2] == after


@pytest.mark.parametrize(
    "template",
    [
        "commit {h40}, image sha256:{h64}, run {h8}-{h4}-{h4}-{h4}-{h12}",
        'toolu_01{a22} msg_01{a22} "integrity": "sha512-{b86}=="',
        'cache_key = "{h32}"',
        '{"key": "{h40}", "nextPageToken": "{a40}", "publicKey": "{b44}"}',
        "claude --resume session={h8}-{h4}-{h4}-{h4}-{h12}",
        "password = request.form['password']",
        "token = tokens[index]; secret = load_secret(path)",
        "connect(user=user, password=db_password)",
        "def login(password: str, token: Optional[str] = None):",
        "password: string;\npassword: SecretStr\npassword: z.string().min(8),",
        "if password1 != password2: password = password1",
        "sorted(rows, key=operator.itemgetter(1))",
        "max_tokens=40960000 input_tokens: 12345678",
        'PASSWORD=$DB_PASSWORD TOKEN="${TOKEN}" SECRET=$(cat file) KEY=${{ secrets.KEY }}',
        "API_KEY=your_api_key_here\nPASSWORD=<password>\nTOKEN=xxxxxxxxxxxx\nSECRET=\nPORT=8080",
        "ghp_" + "x" * 36,
        "PASSWORD_FILE=/run/secrets/db PASSWORD_MIN_LENGTH=12 PWD=/home/me/app2",
        '{"password": "Password", "confirmPassword": "Confirm your password"}',
        "print('password: ' + name + ' is wrong')",
        "postgres://user:password@localhost/db https://example.com:8080/a@b",
        "postgres://app:${DB_PASSWORD}@db git@github.com:team/app.git",
        "The password is incorrect. My password is stored safely. The password is SHA-256 hashed.",
        "Pass the --password option, or mysql -u root -p app; mkdir -p build2",
        "Authorization: Bearer $TOKEN uses Bearer authentication",
        "task-management-system-for-large-teams sk-learn-compatible-estimator-api",
        'HEADER = "-----BEGIN PRIVATE KEY-----"\nFOOTER = "-----END PRIVATE KEY-----"',
        "-----BEGIN CERTIFICATE-----\n{b64}\n-----END CERTIFICATE-----",
        "GET /secret HTTP/1.1\n#define STENCIL_PASS_DEPTH 0x0B95\nADD_ENCRYPTION_KEY = 0xc0506617",
        "Password *uint16\ntype PrivateKey = ed25519.PrivateKey\nPrivateKey: testP256PrivateKey,",
        "<key>LSRequiresIPhoneOS</key> pass = proxy&.password; my $pwd = `cmd /c cd`;",
        "--- PASS: TestLogin2 (0.00s)\npermissions:\n  id-token: write",
    ],
)
def test_ordinary_text_is_left_alone(template):
    for surround in SURROUNDINGS.values():
        text = surround(fill(template, Random(4))[0])
        assert through_a_line(Redactor(), text) == text


@pytest.mark.parametrize("form", read_forms("ordinary"))
def test_settings_captions_and_names_beside_a_telling_word_are_left_alone(form):
    text = form.replace("⏎", "\n")
    assert through_a_line(Redactor(), text) == text


@pytest.mark.parametrize("form", read_forms("tuning"))
def test_a_secret_goes_from_each_way_to_write_it(form):
    random = Random(1)
    for style in PASSWORD_STYLES:
        text, secrets = fill_form(form, style, random)
        for surround in (SURROUNDINGS["alone"], SURROUNDINGS["diff"]):
            redacted = through_a_line(Redactor(), surround(text))
            assert not any(leaks(secret, redacted) for secret in secrets), redacted
            assert redacted == Redactor().redact(surround(text))


@pytest.mark.parametrize(
    "form",
    [
        "rabbitmqctl add_user shop §P",
        "cf login -u ann -p §P",
        "Invoke-Sqlcmd -Username sa -Password '§P'",
        "keytool -list -storepass §A",
        "auth_pass §A",
        "mysqli_connect('localhost', 'shop', '§P')",
        "bcrypt.hash('§P', 10)",
        "parser.add_argument('--password', default='§P')",
        "INSERT INTO users (email, password) VALUES ('ann@example.com', '§P');",
        "creds: ann / §P",
        "ann@example.com / §P",
        "la contraseña es §P",
        "Password⏎§P",
    ],
)
def test_a_simple_password_goes_from_where_a_password_is_expected(form):
    fillings = [fill_form(form, style, Random(1)) for style in SIMPLE_STYLES]
    for common in ("Admin@123", "Welcome1!", "qwerty123"):
        fillings.append((re.sub("§.", common, form).replace("⏎", "\n"), [common]))
    for text, (secret,) in fillings:
        assert not leaks(secret, through_a_line(Redactor(), text)), text


@pytest.mark.parametrize(
    ("form", "value"), [('password: "{}"', "cG9zdGdyZXMK"), ("bcrypt.hash('{}')", "marmalade87")]
)
def test_a_word_is_not_learned_from_base64_or_from_a_guess(form, value):
    redactor = Redactor()
    assert value not in redactor.redact(form.format(value))
    assert redactor.redact(f"see {value}") == f"see {value}"


def test_a_marker_makes_no_secret_of_its_neighbours():
    text = "Chrome120 sent [REDACTED:password]"
    assert Redactor().redact(text) == text


def test_a_private_key_in_a_diff_keeps_its_lines_and_markers():
    armour = "-----{} EC PRIVATE " + "KEY-----"
    template = "\n".join(
        ["@@ -1,2 +1,4 @@", " " + armour.format("BEGIN"), "-M{b63}", "+M{b63}", "+x{b5}==", " END"]
    )
    diff = fill(template, Random(5))[0].removesuffix("END") + armour.format("END")
    assert Redactor().redact(diff).split("\n")[2:5] == [
        marker + "[REDACTED:private-key]" for marker in "-++"
    ]


_fragments = st.one_of(
    st.builds(lambda pair, n: fill(pair[1], Random(n))[0], st.sampled_from(SAMPLES), st.integers()),
    st.sampled_from(["password", "TOKEN", "=", ": ", '"', "'", "\\", "\n", "\t", " ", "hunter22"]),
    st.text(max_size=3),
)


@given(st.lists(_fragments, max_size=8).map("".join))
def test_lines_and_text_agree_and_redacting_again_changes_nothing(text):
    redactor = Redactor()
    redacted = redactor.redact(text)
    assert through_a_line(Redactor(), text) == redacted
    assert redactor.redact(redacted) == redacted
    assert redacted.count("\n") == text.count("\n")
