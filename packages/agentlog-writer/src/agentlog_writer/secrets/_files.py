"""Which files hold nothing but secrets, judged by name."""

import re

_NAMES = frozenset(
    """
    .env .envrc .flaskenv .dev.vars .netrc _netrc .npmrc .pypirc .pgpass pgpass.conf .my.cnf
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
    """.split()  # noqa: SIM905
)
_SHAPES = (
    r"\.env(?:rc)?[._-].*"
    r"|.*\.env\.(?:local|dev|development|prod|production|staging|test|bak)"
    r"|(?:id_(?:rsa|dsa|ecdsa|ed25519)|ssh_host_\w+_key)(?:[_-][\w-]+)?(?:\.(?:bak|old))?"
    r"|\.?(?:secrets?|credentials|client_secrets?|service[_-]?account)(?:[._-][\w.-]*)?"
    r"\.(?:json|ya?ml|toml|ini|properties|csv)"
)
_PUBLIC_WORDS = frozenset(
    {"example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "pub", "public"}
)
_SOURCE_ENDINGS = (".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs", ".rb", ".md")
# Commands that can name a file without showing or setting its content.
_BLIND_COMMANDS = frozenset(
    {"ls", "rm", "touch", "chmod", "chown", "stat", "test", "[", "[[", "mkdir", "wc", "du"}
)
# Members of an object, as code inside a command spells them.
_NOT_FILES = frozenset(
    {"process.env", "import.meta.env", "os.env", "deno.env", "bun.env", "self.env", "self.key"}
)


def is_secret_file(path: str) -> bool:
    """Tell whether a path, with either kind of slash, names a file of keys or credentials."""
    path = "/" + path.replace("\\", "/").lower().rstrip("~")
    name = path.rpartition("/")[2]
    # No file system allows a longer name.
    if len(name) > 255 or name.endswith(_SOURCE_ENDINGS):
        return False
    if not _PUBLIC_WORDS.isdisjoint(re.split(r"[._-]", name)):
        return False
    return (
        name in _NAMES
        or name.endswith(_ENDINGS)
        or path.endswith(_PATH_ENDINGS)
        or "/run/secrets/" in path
        or re.fullmatch(_SHAPES, name) is not None
    )


def names_secret_file(command: str) -> bool:
    """Tell whether a shell command may read or write the content of a secret file."""
    for step in re.split(r"[;&|\n`]|\$\(", command):
        words = re.findall(r"""[^\s"'<>()=,:{}@]+""", step)
        if words and words[0] in _BLIND_COMMANDS:
            continue
        for word in words[1:]:
            if word.lower() not in _NOT_FILES and is_secret_file(word.rstrip("*")):
                return True
    return False
