"""Which files hold nothing but secrets, judged by name."""

import re

WITHHELD = "[REDACTED:secret-file]"

_NAMES = frozenset(
    """
    .env .envrc .flaskenv .dev.vars .netrc _netrc .npmrc .pypirc .pgpass pgpass.conf .my.cnf
    clickhouse-passwords
    .mylogin.cnf .htpasswd .git-credentials .vault-token .vault_pass .vault-password .s3cfg .boto
    .dockercfg .terraformrc .authinfo .secret .secrets kubeconfig
    application_default_credentials.json oauth_creds.json credentials.tfrc.json
    """.split()  # noqa: SIM905
)
_ENDINGS = tuple(
    """
    .env .pem .key .p8 .p12 .pfx .ppk .jks .keystore .keytab .kdbx .tfvars .tfvars.json .tfstate
    .tfstate.backup .kubeconfig .secret .secrets .ovpn
    """.split()  # noqa: SIM905
)
# These names are ordinary anywhere but in their own folder.
_PATH_ENDINGS = tuple(
    """
    /.aws/credentials /.gem/credentials /.cargo/credentials /git/credentials /.kube/config
    /.docker/config.json /gh/hosts.yml /.codex/auth.json /opencode/auth.json /composer/auth.json
    /.composer/auth.json /huggingface/token /etc/shadow /rclone/rclone.conf
    /kilo/auth.json /.pi/agent/auth.json /.qwen/oauth_creds.json /cursor/auth.json
    /.cline/data/settings/providers.json /.cline/data/secrets.json
    """.split()  # noqa: SIM905
)
_SHAPES = (
    r"\.env(?:rc)?[._-].*"
    r"|.*\.env\.(?:local|dev|development|prod|production|staging|test|bak)"
    r"|(?:id_(?:rsa|dsa|ecdsa|ed25519)|ssh_host_\w+_key)(?:[_-][\w-]+)?(?:\.(?:bak|old))?"
    r"|\.?(?:secrets?|credentials|client_secrets?|service[_-]?account)(?:[._-][\w.-]*)?"
    r"\.(?:json|ya?ml|toml|ini|properties|csv)"
)
# The name of every secret file contains one of these.
_HINTS = (
    *_NAMES,
    *_ENDINGS,
    *{ending.rpartition("/")[2] for ending in _PATH_ENDINGS},
    *("id_rsa", "id_dsa", "id_ec", "id_ed", "ssh_host_", "secret", "account", ".ssh/", ".aws/"),
)
# A regex is quick only if its alternatives begin with the same character.
_DOTTED_HINT = "|".join(re.escape(hint) for hint in _HINTS if hint.startswith("."))
# A hint that contains another adds nothing.
_OTHER_HINTS = [h for h in _HINTS if h[0] != "." and not any(o in h for o in _HINTS if o != h)]
_PUBLIC_WORDS = frozenset(
    {"example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "pub", "public"}
)
_SOURCE_ENDINGS = (".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs", ".rb", ".md")
# Members of an object that look like a file's name wherever they stand.
_MEMBER = (
    r"(?i)(?:process|import\.meta|os|deno|bun|self|this|e|ev|evt|event|props|ctx|req|window"
    r"|each|var|matrix|inputs|\.Values)\.(?:env|key)\b"
)
_WORD = r"""[^\s"'`<>()=,:;|&{}@]+"""
# The name of a setting, as in `--set app.env=prod`.
_SETTING_NAME = r"(?<![\w./\\-])[\w-]+(?:\.[\w-]+){1,10}="
_GLOB_IN_KEY_FOLDER = r"(?:^|/)\.(?:ssh|aws)/(?:id_\w*|cred\w*)?\*$"


def hints_at_secret_file(text: str) -> bool:
    """Tell quickly whether a text could hold the name of a secret file; most texts cannot."""
    text = text.lower()
    return any(map(text.__contains__, _OTHER_HINTS)) or re.search(_DOTTED_HINT, text) is not None


def is_secret_file(path: str) -> bool:
    """Tell whether a path, with either kind of slash, names a file of keys or credentials."""
    if not hints_at_secret_file(path):
        return False
    path = "/" + path.replace("\\", "/").lower().rstrip("~")
    name = path.rpartition("/")[2]
    # No file system allows a longer name.
    if len(name) > 255 or name.endswith(_SOURCE_ENDINGS):
        return False
    if not _PUBLIC_WORDS.isdisjoint(re.split(r"[._-]", name)):
        return False
    return (
        name in _NAMES
        or (name.endswith(_ENDINGS) and name not in _ENDINGS)
        or path.endswith(_PATH_ENDINGS)
        or "/run/secrets/" in path
        or re.fullmatch(_SHAPES, name) is not None
    )


def secret_file_words(text: str) -> list[str]:
    """Return the words of a text that are spelled like a secret file, or like a glob for one."""
    if not hints_at_secret_file(text):
        return []
    return [
        word
        for word in set(re.findall(_WORD, re.sub(_SETTING_NAME, " ", text)))
        if (is_secret_file(word.rstrip("*\\")) and not re.match(_MEMBER, word))
        or re.search(_GLOB_IN_KEY_FOLDER, word)
    ]
