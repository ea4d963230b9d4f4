"""Secrets on command lines: after a flag, among the arguments, or sent to standard input.

A long flag such as --password names its value, and is read as an assignment.
"""

from __future__ import annotations

from agentlog_writer.privacy.secrets._nearby import (
    NearbyRule,
    any_of,
    is_clearly_secret,
    looks_like_password,
)
from agentlog_writer.privacy.secrets._rule import BARE, QUOTE, VALUE, WORD_START, Rule
from agentlog_writer.privacy.secrets._values import is_generated

# The arguments of one command, which may go on after a backslash at the end of a line.
_ARGUMENTS = r"(?:[^\n|;&\\]|\\{1,8}[^n\\]|\\{2,16}n){0,300}?"
# Commands that put a secret in a store, whichever tool they belong to.
_STORES = (
    *(f"secret{s} {verb}" for s in ("", "s") for verb in ("set", "put", "create", "add", "update")),
    *("secret:create", "secrets:set", "secrets versions add", "create secret", "create-secret"),
    *("update-secret", "put-secret", "ssm put-parameter", "kv put", "set --secret"),
)
_READS_A_SECRET = (
    *_STORES,
    *("--password-stdin", "--token-stdin", "--with-token", "--passphrase-fd", "passwd --stdin"),
    *("sudo -S", "chpasswd", "openssl passwd", "kinit", "cryptsetup", "pass insert"),
    "vercel env add",
)
# Commands that take a secret as one of their arguments, with no flag to mark it.
_TAKES_A_SECRET = (
    *("htpasswd -", "_passwd -", "openssl passwd", "add_user ", "net user ", "net use ", "sudo -S"),
    *("isql ", "db2 connect", "sp_addlinkedsrvlogin", "acl setuser", "auth.user.info"),
    *("vault login", "operator unseal", "encrypt_string", "travis encrypt", "--with-token"),
    *("wandb login", "snyk auth", "doctl auth", "add-authtoken", "cloudflared service install"),
    *("cargo login", "nuget push", "uv publish", "bundle config", "http-basic.", "pypi-token."),
    *("mc alias set", "rclone config", "sonar.login", "netsh wlan", "-setairportnetwork"),
    *("isakmp key", "machineKey ", "choco apikey", "/user:"),
    *("snmpwalk ", "snmpget ", "snmp-server community"),
)


def _argument(commands: str, flag: str, *samples: str) -> Rule:
    """A password after a flag that means something else to other commands.

    In `flag`, ␣ is what separates it from its value.
    """
    names = commands.split(",")
    # In a list of arguments, as in a Dockerfile, quotes and a comma stand for the space.
    flag = flag.replace("␣", rf"(?:[ =]|{QUOTE}, ?)")
    pattern = rf"{WORD_START}(?:{'|'.join(names)}){_ARGUMENTS}(?<=[ \t\"']){flag}{VALUE}"
    return Rule("password", names, pattern, *samples)


COMMANDS = (
    Rule(
        "password",
        ["curl ", "etcdctl ", "http -a", "https -a", "lftp ", "smbclient ", "rpcclient "],
        rf"[a-z]{{4,9}}{_ARGUMENTS}(?<=[ \t])"
        rf"(?:-[a-zA-Z]{{0,4}}u ?|(?<=http )-a |(?<=https )-a |-U |--(?:proxy-)?user[ =])"
        rf"(?:{QUOTE})?[\w.@+$/\\{{}}-]{{0,100}}[:,%](?P<secret>{BARE}{{1,300}})",
        "curl -s -u admin:«{a14}» https://example.com",
        "smbclient //files/share -U 'ann%«{a14}»'",
    ),
    Rule(
        "api-key",
        ["curl "],
        rf"curl{_ARGUMENTS}(?<=[ \t])(?:-[a-zA-Z]{{0,4}}u ?|--user[ =])(?:{QUOTE})?"
        r"(?P<secret>[\w+/=.-]{16,300}):(?:[xX]|api_token)?(?![^\s\\\"'`])",
        "curl -u «{a32}»: https://example.com",
        accepts=is_generated,
    ),
    _argument(
        "mysql,mariadb",
        # Not find's options, nor a container's ports.
        r"-p(?!(?:rint|ath|erm|rune)0?\b|\d{1,5}:\d)",
        "mysql -u root -p«{a14}» app",
        "mysqldump -p'«{a7} {a7}»'",
    ),
    _argument("7z ,7za ,unrar ,rar a ", "-h?p", "7z a -p«{a14}» out.7z notes.txt"),
    _argument("sshpass", "-p␣?", "sshpass -p «{a14}» ssh host"),
    _argument(
        "redis-cli,redis-benchmark,valkey-cli",
        "(?:-a|(?i:auth))␣",
        "redis-cli -h cache -a «{a14}» ping",
    ),
    _argument(
        "sqlcmd,bcp ,ipmitool,mosquitto_,zip ,unzip ", "-P␣?", "sqlcmd -S db -U sa -P «{a14}»"
    ),
    _argument(
        "mongosh,mongodump,mongorestore,mongoimport,mongoexport,cqlsh,cypher-shell,twine upload,"
        "docker login,podman login,registry login,az login,oc login,"
        "unlock-keychain,create-keychain",
        r"-p␣(?!\d{1,5}:\d)",
        "mongosh -u app -p «{a14}»",
        "docker login -u ci -p «{a14}» registry.example.com",
    ),
    _argument(
        "ldapsearch,ldapadd,ldapmodify,ldapdelete,ldapwhoami,add-generic-password",
        "-w␣",
        "ldapsearch -x -D cn=admin -w «{a14}»",
    ),
    _argument("gh secret set", r"-b ?(?![a-z]{1,7}\b)", "gh secret set DEPLOY -b «{a18}»"),
    _argument("kubeadm ", "--token␣", "kubeadm join api:6443 --token «{h6}.{h16}»"),
    _argument("plink ,pscp ,putty", "-pw␣", "plink ann@host -pw «{a14}»"),
    _argument("ssh-keygen", "-[NP] (?![\\\\\"']{2,8}\\s)", "ssh-keygen -N '«{a14}»' -f deploy"),
    _argument("openssl ", "(?:-k |pass:)", "openssl pkcs12 -export -passout pass:«{a14}»"),
    _argument("xfreerdp,signtool,cmdkey", "/p(?:ass)?[: ]", "xfreerdp /u:ann /p:«{a14}»"),
    Rule(
        "password",
        [" -p ", " /p "],
        rf"(?<!mkdir) [-/][pP] {VALUE}",
        "beeline -u jdbc:hive2://hive -p «K{a12}7»",
        # To other commands than those listed, -p gives a port, a path or a project.
        accepts=is_clearly_secret,
        guesses=True,
    ),
    Rule(
        "password",
        [" -u ", " /u ", " /u:", " --user ", " --username ", " /ru ", "u: "],
        # After a user's name, -p is the password unless it is a port.
        rf"(?i: [-/]r?u| --user(?:name)?|{WORD_START}u(?=:))[ :]{{1,2}}{BARE}{{1,60}}{_ARGUMENTS}"
        rf"(?<= )(?:[-/]r?[pP][ :]?|p: ){VALUE}",
        "gnmic -a router -u admin -p «sunshine{d2}» capabilities",
        accepts=looks_like_password,
        guesses=True,
    ),
    Rule(
        "password",
        [" -c ", "auth ", "--user ", "--credential", "-dsn ", "userpwd"],
        rf"(?i: -c|auth|--user|--credentials?|-dsn|userpwd,?) (?:{QUOTE})?[\w./\\-]{{2,60}}[:%]"
        rf"(?P<secret>{BARE}{{8,100}}?)(?=@[a-z][\w.-]{{0,60}}[:/]|(?!{BARE}))",
        "gotty -w -c ops:«K{a12}7» bash",
        accepts=looks_like_password,
        guesses=True,
    ),
    Rule(
        "password",
        ["sqlplus ", "expdp ", "impdp ", "sqlldr ", "rman ", "connect ", "jdbc:oracle:"],
        rf"{WORD_START}(?i:(?:sqlplus|expdp|impdp|sqlldr|rman|connect)(?: -\w| target)? "
        rf"(?:userid=)?|jdbc:oracle:\w{{3,4}}:)\w{{1,40}}/"
        rf"(?P<secret>[\w!#$%^*+-]{{4,100}})(?=@| as sys)",
        "sqlplus app/«{a13}7»@db:1521/orcl",
    ),
    Rule(
        "secret",
        _STORES,
        # Amazon's parameter store holds plain settings too.
        rf"(?!ssm(?![^\n]{{0,300}}SecureString)){any_of(_STORES)}{_ARGUMENTS}(?<=[ \t])"
        rf"(?:--(?:(?:string-)?value|secret-string|body)[ =]|<<< ?){VALUE}",
        "gh secret set DEPLOY --body «{a18}»",
        "az keyvault secret set --name db --value '«{a13}7»'",
    ),
    Rule(
        "password",
        _READS_A_SECRET,
        rf"(?:echo(?: -n)?|printf(?: (?:{QUOTE})?%s(?:\\{{1,8}}n)?(?:{QUOTE})?)?) "
        rf"{VALUE}(?<!\|) ?\|{_ARGUMENTS}{any_of(_READS_A_SECRET)}",
        "echo «{a14}» | docker login -u ci --password-stdin",
        "printf '%s' '«{a7} {a7}»' | sudo -S ls",
        "echo '«{a32}»' | npx wrangler secret put STRIPE",
        before=400,
    ),
    NearbyRule(
        "secret",
        _STORES + _TAKES_A_SECRET,
        any_of(_STORES + _TAKES_A_SECRET),
        "fly secrets set MAILER=«{h32}»",
        "htpasswd -b .htpasswd admin «K{a12}7»",
        is_certain=True,
    ),
)
