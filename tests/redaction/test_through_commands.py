"""Secrets stay out of what `sync` stores, ordinary text stays in, and `redact` can unlearn."""

from random import Random
from urllib.parse import quote

import pytest

from agentlog_format import UserMsg
from agentlog_writer.home.policies import KnownSecretsFile
from agentlog_writer.privacy.secrets._known_secrets import KnownSecrets
from redaction.made_up import fill_form, read_forms
from support.transcripts import Transcript

RULE = "required|string|max:255"
PASSWORD = "Harbor" + "Velvet42!"


def prompts(sandbox):
    return [record.content for record in sandbox.records() if isinstance(record, UserMsg)]


def say(sandbox, text):
    Transcript(sandbox).prompt(text)
    sandbox.run("sync")


def test_settings_and_rules_under_a_telling_name_stay_in_every_session(sandbox):
    texts = [
        f"'name' => '{RULE}', hashed with argon2id",
        f"'password' => '{RULE}',\nPASSWORD_HASHER=argon2id",
        f"'title' => '{RULE}', and argon2id again",
    ]
    for text in texts:
        say(sandbox, text)
    assert "Redacted 0 records" in sandbox.run("redact", "--global").stdout
    assert sorted(prompts(sandbox)) == sorted(texts)


@pytest.mark.parametrize("value", [RULE, quote(RULE), "argon2id", "Zmień hasło"])
def test_an_ordinary_value_that_an_earlier_version_learned_is_not_replaced(sandbox, value):
    say(sandbox, f"before {value}")
    learned = dict.fromkeys([value.encode(), PASSWORD.encode()], "password")
    KnownSecrets(KnownSecretsFile(sandbox.agentlog_home / "known-secrets")).add(learned)
    say(sandbox, f"after {value} {PASSWORD}")
    sandbox.run("redact", "--global")
    assert sorted(prompts(sandbox)) == [f"after {value} [REDACTED:password]", f"before {value}"]


def test_an_unlearned_value_is_replaced_only_where_a_rule_finds_it(sandbox):
    say(sandbox, f"DB_PASSWORD={PASSWORD}")
    assert "Unlearned" in sandbox.run("redact", "--unlearn", input=f"{PASSWORD}\n").stdout
    assert sandbox.files_holding(PASSWORD) == []
    say(sandbox, f"SMTP_PASSWORD={PASSWORD}")
    say(sandbox, f"open {PASSWORD} at /{quote(PASSWORD)}")
    sandbox.run("redact", "--global")
    assert sorted(prompts(sandbox)) == [
        "DB_PASSWORD=[REDACTED:password]",
        "SMTP_PASSWORD=[REDACTED:password]",
        f"open {PASSWORD} at /{quote(PASSWORD)}",
    ]


def test_naming_and_unlearning_undo_each_other(sandbox):
    sandbox.run("redact", "--secret", "-", input="plum")
    assert "Unlearned" in sandbox.run("redact", "--unlearn", input="plum").stdout
    say(sandbox, "a plum tree")
    assert prompts(sandbox) == ["a plum tree"]
    sandbox.run("redact", "--secret", "-", input="plum")
    assert prompts(sandbox) == ["a [REDACTED:named] tree"]


def test_unlearning_says_when_there_is_nothing_to_do(sandbox):
    assert "was not learned" in sandbox.run("redact", "--unlearn", input="plum").stdout
    assert "is empty" in sandbox.run("redact", "--unlearn", input="\n", code=1).stderr
    assert "give one" in sandbox.run("redact", "--unlearn", "--secret", "-", code=2).stderr


WAYS_IN = {
    "prompt": lambda session, text: session.prompt(text),
    "file": lambda session, text: session.write_file("notes.txt", text + "\n"),
    "command": lambda session, text: session.call("Bash", {"command": f"cd app && {text}"}),
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_no_way_to_write_a_secret_leaves_it_in_a_stored_file(sandbox, way):
    session, random, secrets = Transcript(sandbox), Random(1), []
    for form in read_forms("tuning"):
        text, values = fill_form(form, "symbols", random)
        WAYS_IN[way](session, text)
        secrets += values
    sandbox.run("sync")
    assert len(sandbox.records()) >= len(read_forms("tuning"))
    files = [path for path in sandbox.agentlog_home.rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert [secret for secret in secrets if secret.encode() in stored] == []
