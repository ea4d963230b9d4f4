"""A secret seen once is known again without its context, and is never stored."""

import json
import os
import subprocess
import sys
from random import Random
from urllib.parse import quote

import pytest

from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.policies import KnownSecretsFile
from agentlog_writer.privacy.secrets import Redactor
from agentlog_writer.privacy.secrets._known_secrets import KnownSecrets
from redaction.made_up import fill, leaks, through_a_line

PASSWORD = fill("{a6}/{a6}7", Random(1))[0]
MARKER = "[REDACTED:password]"


@pytest.fixture
def memory(tmp_path):
    return tmp_path / "memory"


def sharing(folder):
    return Redactor(KnownSecretsFile(folder))


def test_a_running_redactor_knows_what_another_learned(memory):
    running = sharing(memory)
    assert through_a_line(running, PASSWORD) == PASSWORD
    assert not memory.exists()
    sharing(memory).redact(f"PASSWORD={PASSWORD}")
    assert through_a_line(running, f"x{PASSWORD}y") == f"x{MARKER}y"
    assert through_a_line(running, quote(PASSWORD, safe="")) == MARKER


def test_a_secret_learned_inside_json_is_known_unescaped():
    redactor = Redactor()
    redactor.redact(json.dumps({"password": f'{PASSWORD}"é'}))
    assert through_a_line(redactor, f'{PASSWORD}"é') == MARKER


def test_the_folder_is_private_and_holds_no_part_of_a_secret(memory):
    sharing(memory).redact(f"PASSWORD={PASSWORD}")
    assert not any(leaks(PASSWORD, path.read_text()) for path in memory.iterdir())
    if os.name == "posix":
        assert memory.stat().st_mode & 0o777 == 0o700
        assert {path.stat().st_mode & 0o777 for path in memory.iterdir()} == {0o600}


def test_seeing_a_secret_again_stores_nothing_more(memory):
    sizes = set()
    for _ in range(2):
        sharing(memory).redact(f"PASSWORD={PASSWORD}")
        sizes.add((memory / "hashes").stat().st_size)
    assert len(sizes) == 1


@pytest.mark.parametrize(
    "weak", ["postgres", "changeme", "password123", "admin1234", "my_app_dev", "development"]
)
def test_a_weak_value_is_not_learned(weak):
    redactor = Redactor()
    assert redactor.redact(f"DB_PASSWORD={weak}") == f"DB_PASSWORD={MARKER}"
    assert redactor.redact(f"run {weak} now") == f"run {weak} now"


@pytest.mark.parametrize("secret", ["plum", 'open "sesame", \\ now', "größe\t☃", "REDACTED"])
def test_a_named_secret_goes_wherever_it_occurs(memory, secret):
    sharing(memory).remember(secret)
    redacted = through_a_line(sharing(memory), f"a{secret}b {secret}")
    assert redacted == "a[REDACTED:named]b [REDACTED:named]"
    assert sharing(memory).redact(redacted) == redacted


def test_a_secret_too_short_to_tell_from_text_is_refused():
    with pytest.raises(AgentlogError, match="under 4 characters"):
        Redactor().remember(" a ")


def test_thousands_are_known_in_short_and_long_texts(memory):
    text, secrets = fill("PASSWORD=«{a15}7»\n" * 2000, Random(2))
    sharing(memory).redact(text)
    assert sharing(memory).redact(secrets[1000]) == MARKER
    padding = " " * 200
    assert sharing(memory).redact(padding.join(secrets)) == padding.join([MARKER] * 2000)


def test_processes_that_begin_at_once_lose_nothing(memory):
    script = (
        "import pathlib, sys; from agentlog_writer.privacy.secrets import Redactor\n"
        "from agentlog_writer.home.policies import KnownSecretsFile\n"
        "redactor = Redactor(KnownSecretsFile(pathlib.Path(sys.argv[1])))\n"
        "for secret in sys.argv[2:]: redactor.redact('PASSWORD=' + secret)"
    )
    secrets = fill("{a15}7 " * 80, Random(3))[0].split()
    processes = [
        subprocess.Popen([sys.executable, "-c", script, str(memory), *secrets[n::4]])
        for n in range(4)
    ]
    assert [process.wait() for process in processes] == [0] * 4
    assert sharing(memory).redact(" ".join(secrets)).split() == [MARKER] * 80


def test_a_torn_or_deleted_file_stops_no_learning(memory):
    redactor = sharing(memory)
    redactor.remember("first one")
    with open(memory / "hashes", "ab") as stream:
        stream.write(b"12 0123")
    redactor.remember("second one")
    assert "one" not in sharing(memory).redact("first one, second one")
    (memory / "hashes").unlink()
    redactor.remember("third one")
    assert "one" not in sharing(memory).redact("third one")


def test_a_folder_that_cannot_be_written_stops_no_redaction(memory):
    memory.write_text("a file in the folder's place")
    redactor = sharing(memory)
    redactor.redact(f"PASSWORD={PASSWORD}")
    assert redactor.redact(PASSWORD) == MARKER
    with pytest.raises(OSError):
        redactor.remember("another one")


ORDINARY = [
    *("required|string|max:255", "argon2id", "pbkdf2_sha256", "Argon2PasswordHasher"),
    *("db-backup-2031", "k8s-secret-01", "text-gray-500", "AES-256-GCM", "utf8mb4_unicode_ci"),
    *(
        "Contraseña",
        "Zmień hasło",
        "Benutzerpasswort",
        "API パスワード",
        "enable2FA",
        "RemovedInDjango40Warning",
        "kernel32",
    ),
    *("must be at least eight characters", "account-login-form-label", "!0,image:!0});for(e"),
]


@pytest.mark.parametrize("value", ORDINARY)
def test_a_value_that_can_be_ordinary_text_is_not_learned(memory, value):
    sharing(memory).redact(f'DB_PASSWORD="{value}"')
    assert not memory.exists()


@pytest.mark.parametrize(
    "value",
    [
        *("Summer2031!", "Tr0ub4dor&3", "sunshine42", "blue-otter-7731", "Sup3rS3cret"),
        *("x9$K#2q!(w", "correct-horse-battery-staple", "Pä$$wörter-2031", "qzxv kwjp mhtr bdfg"),
    ],
)
def test_a_password_that_a_person_or_a_generator_made_is_learned(memory, value):
    sharing(memory).redact(f'DB_PASSWORD="{value}"')
    assert through_a_line(sharing(memory), f"try {value} now") == f"try {MARKER} now"


def test_a_password_that_is_also_the_name_of_its_database_is_not_learned():
    redactor = Redactor()
    redactor.redact("POSTGRES_DB=bookshop2031\nPOSTGRES_PASSWORD=bookshop2031")
    assert redactor.redact("psql bookshop2031") == "psql bookshop2031"


def test_a_guess_is_learned_only_if_it_cannot_be_a_name():
    redactor = Redactor()
    assert redactor.redact("login: Component4711") == f"login: {MARKER}"
    assert redactor.redact("login: k9Zq2xW7pL") == f"login: {MARKER}"
    assert redactor.redact("Component4711 k9Zq2xW7pL") == f"Component4711 {MARKER}"


def test_an_unlearned_value_stays_unlearned_whatever_a_slower_process_learns(memory):
    slower = KnownSecrets(KnownSecretsFile(memory))
    slower.add({b"first one": "named"})
    slower.refresh()
    sharing(memory).unlearn(PASSWORD)
    slower.add({PASSWORD.encode(): "password"})
    assert sharing(memory).redact(PASSWORD) == PASSWORD
