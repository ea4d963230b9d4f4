"""Tokens that can be recognised by their form alone."""

from __future__ import annotations

from agentlog_writer.privacy.secrets._rule import WORD_START, Rule
from agentlog_writer.privacy.secrets._values import contains


def _is_filled_in(token: bytes) -> bool:
    return not contains(rb"(?i)x{8}|0{16}|your[_-]?(?:api|key|token|[_-])", token)


def _format(kind: str, literals: str, pattern: str, *samples: str, before: int = 0) -> Rule:
    """In `pattern`, @ is a letter or digit and % a lower-case hex digit."""
    pattern = pattern.replace("@", "[A-Za-z0-9]").replace("%", "[0-9a-f]")
    words = literals.split()
    # A prefix such as ghp_ marks a token even in the middle of a word; one such as sk- does not.
    if before or any(len(word) < 4 or word[-1] not in "_-" for word in words):
        pattern = f"{WORD_START}(?:{pattern})"
    return Rule(
        kind, words, pattern, *samples, accepts=_is_filled_in, before=before, recognisable=True
    )


# fmt: off
FORMATS = (
    # Model providers
    _format("anthropic", "sk-ant-", r"sk-ant-[\w-]{20,}",
            "sk-ant-api03-{w93}AA", "sk-ant-oat01-{w95}"),
    _format("openai", "sk-proj- sk-svcacct- sk-admin-", r"sk-(?:proj|svcacct|admin)-[\w-]{20,}",
            "sk-proj-{w156}", "sk-svcacct-{w120}"),
    _format("openrouter", "sk-or-v1-", r"sk-or-v1-@{32,}", "sk-or-v1-{h64}"),
    _format("api-key", "sk-",
            r"sk-(?:[a-z0-9]{2,8}-){0,2}(?:(?=@{0,40}[0-9A-Z])[\w]{20}|%{8}-%{4}-%{4}-)[\w-]*",
            "sk-{a48}", "sk-{h32}", "sk-lf-{h8}-{h4}-{h4}-{h4}-{h12}"),
    _format("huggingface", "hf_", r"hf_@{34,}", "hf_{a34}"),
    _format("groq", "gsk_", r"gsk_@{40,}", "gsk_{a52}"),
    _format("xai", "xai-", r"xai-@{60,}", "xai-{a80}"),
    _format("perplexity", "pplx-", r"pplx-@{40,}", "pplx-{a48}"),
    _format("replicate", "r8_", r"r8_@{37,}", "r8_{a37}"),
    _format("nvidia", "nvapi-", r"nvapi-[\w-]{60,}", "nvapi-{w64}"),
    _format("langsmith", "lsv2_", r"lsv2_(?:pt|sk)_%{32}\w*", "lsv2_pt_{h32}_{h10}"),
    _format("pinecone", "pcsk_", r"pcsk_\w{50,}", "pcsk_{a6}_{a63}"),
    _format("tavily", "tvly-", r"tvly-(?:[a-z]{3,4}-)?@{30,}", "tvly-dev-{a32}"),
    # Code hosts and package registries
    _format("github", "ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_@{30,}",
            "ghp_{a36}", "gho_{a36}", "ghs_{a36}", "ghr_{a76}"),
    _format("github", "github_pat_", r"github_pat_@{20}\w{10,}", "github_pat_{a22}_{a59}"),
    _format("gitlab", "glpat- gldt- glrt- glptt- glcbt- gloas- glagent-",
            r"gl[a-z]{2,5}-[\w-]{20,}(?:\.@{2}\.@{9})?", "glpat-{w20}", "glrt-{w32}.01.{a9}"),
    _format("atlassian", "atatt3 atctt3 atbb", r"AT[AC]TT3[\w=-]{100,}|ATBB@{32}\b",
            "ATATT3{w177}={u8}", "ATBB{a32}"),
    _format("npm", "npm_", r"npm_@{36,}", "npm_{a36}"),
    _format("pypi", "pypi-", r"pypi-Ag[\w-]{50,}", "pypi-AgEIcHlwaS5vcmc{w150}"),
    _format("rubygems", "rubygems_", r"rubygems_%{48,}", "rubygems_{h48}"),
    _format("nuget", "oy2", r"oy2[a-z0-9]{43}\b", "oy2{h43}"),
    _format("docker", "dckr_", r"dckr_[po]at_[\w-]{24,}", "dckr_pat_{w27}"),
    _format("jfrog", "akcp", r"AKCp@{69}\b", "AKCp{a69}"),
    _format("circleci", "ccipat_", r"CCIPAT_\w{40,}", "CCIPAT_{a22}_{h40}"),
    _format("buildkite", "bkua_", r"bkua_@{40,}", "bkua_{h40}"),
    _format("sonar", "sqp_ squ_ sqa_", r"sq[pua]_%{40,}", "sqp_{h40}"),
    # Clouds and hosting
    _format("aws", "akia asia", r"A[KS]IA[A-Z0-9]{16}(?!@)", "AKIA{u16}", "ASIA{u16}"),
    _format("aws", "absk", r"ABSK[A-Za-z0-9+/]{100,}=*", "ABSK{b128}"),
    _format("google", "aiza", r"AIza[\w-]{35,}", "AIza{w35}"),
    _format("google", "gocspx-", r"GOCSPX-[\w-]{24,}", "GOCSPX-{w28}"),
    _format("google", "ya29.", r"ya29\.(?:[a-z]\.)?[\w-]{30,}", "ya29.{w160}"),
    _format("google", "1//0", r"1//0[\w-]{40,}", "1//0{w99}"),
    _format("azure", "7q~ 8q~", r"[\w~.-]{3}[78]Q~[\w~.-]{31,34}", "{a3}8Q~{w34}", before=4),
    _format("alibaba", "ltai", r"LTAI@{20}\b", "LTAI{a20}"),
    _format("digitalocean", "dop_v1_ doo_v1_ dor_v1_", r"do[por]_v1_%{64,}", "dop_v1_{h64}"),
    _format("docker", "swmtkn-1-", r"SWMTKN-1-[a-z0-9]{16,60}-[a-z0-9]{16,}",
            "SWMTKN-1-{h50}-{h25}"),
    _format("heroku", "hrku-", r"HRKU-[\w-]{36,}", "HRKU-{w60}"),
    _format("netlify", "nfp_", r"nfp_@{36,}", "nfp_{a36}"),
    _format("fly", "fo1_ fm2_", r"fo1_[\w-]{43,}|fm2_[\w+/]{100,}=*", "fo1_{w43}", "fm2_{b200}"),
    _format("supabase", "sbp_ sb_secret_", r"sbp_%{40,}|sb_secret_[\w-]{30,}",
            "sbp_{h40}", "sb_secret_{w31}"),
    _format("planetscale", "pscale_", r"pscale_(?:tkn|pw|oauth)_[\w-]{32,}", "pscale_pw_{w43}"),
    _format("databricks", "dapi", r"dapi%{32}(?:-\d)?\b", "dapi{h32}"),
    _format("tailscale", "tskey-", r"tskey-[a-z]{3,7}-@{8,20}-@{20,}", "tskey-auth-{a12}-{a32}"),
    _format("terraform", ".atlasv1.", r"@{14}\.atlasv1\.[\w=-]{60,}", "{a14}.atlasv1.{a67}",
            before=14),
    _format("pulumi", "pul-", r"pul-%{40,}", "pul-{h40}"),
    # Secret stores
    _format("vault", "hvs. hvb. hvr.", r"hv[sbr]\.(?:[\w-]{80,}|@{24}\b)",
            "hvs.{w95}", "hvs.{a24}"),
    _format("doppler", "dp.pt. dp.st. dp.sa. dp.ct.", r"dp\.[a-z]{2}\.(?:[\w-]{1,35}\.)?@{40,}",
            "dp.pt.{a43}", "dp.st.dev.{a43}"),
    _format("1password", "ops_", r"ops_eyJ[\w+/=-]{100,}", "ops_eyJ{a250}"),
    _format("age", "age-secret-key-", r"AGE-SECRET-KEY-1[A-Z0-9]{58,}", "AGE-SECRET-KEY-1{u58}"),
    # Payments and shops
    _format("stripe", "sk_live_ sk_test_ rk_live_ rk_test_", r"[sr]k_(?:live|test)_@{16,}",
            "sk_live_{a24}", "rk_live_{a99}", "sk_test_{a99}"),
    _format("stripe", "whsec_", r"whsec_[A-Za-z0-9+/]{24,}=*", "whsec_{a32}"),
    _format("square", "sq0atp- sq0csp-", r"sq0(?:atp|csp)-[\w-]{22,}", "sq0csp-{w43}"),
    _format("shopify", "shpat_ shpca_ shppa_ shpss_", r"shp[a-z]{2}_@{32,}", "shpat_{h32}"),
    # Messages and mail
    _format("slack", "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-",
            r"(?:xox[a-z]|xapp)-\d[A-Za-z0-9-]{15,}",
            "xoxb-{d12}-{d13}-{a24}", "xoxp-{d12}-{d12}-{d13}-{h32}", "xapp-1-{u11}-{d13}-{h64}"),
    _format("slack", "hooks.slack.com/",
            r"hooks\.slack\.com/[a-z]{8,9}/(?P<secret>[A-Z0-9]{6,14}/[A-Za-z0-9/]{24,})",
            "https://hooks.slack.com/services/«T{u10}/B{u10}/{a24}»"),
    _format("discord", "api/webhooks/", r"api/webhooks/\d{17,20}/(?P<secret>[\w-]{60,})",
            "https://discord.com/api/webhooks/{d19}/«{w68}»"),
    _format("telegram", ":aa", r"(?:bot)?(?P<secret>\d{8,10}:AA[\w-]{32,34})",
            "{d10}:AA{w33}", "https://api.telegram.org/bot«{d10}:AA{w33}»/getMe", before=13),
    _format("sendgrid", "sg.", r"SG\.[\w-]{20,24}\.[\w-]{39,}", "SG.{w22}.{w43}"),
    _format("mailchimp", " ".join(f"-us{digit}" for digit in range(1, 10)), r"%{32}-us\d{1,2}\b",
            "{h32}-us14", before=32),
    _format("brevo", "xkeysib-", r"xkeysib-%{64}-@{16,}", "xkeysib-{h64}-{a16}"),
    # Monitoring and work tools
    _format("sentry", "sntrys_ sntryu_", r"sntry[su]_[\w+/=]{60,}", "sntryu_{h64}"),
    _format("grafana", "glsa_ glc_", r"glsa_@{32}_%{8}|glc_eyJ[A-Za-z0-9+/]{32,}=*",
            "glsa_{a32}_{h8}", "glc_eyJ{b100}"),
    _format("newrelic", "nrak-", r"NRAK-[A-Z0-9]{27,}", "NRAK-{u27}"),
    _format("postman", "pmak-", r"PMAK-%{24}-%{34,}", "PMAK-{h24}-{h34}"),
    _format("linear", "lin_api_", r"lin_api_@{40,}", "lin_api_{a40}"),
    _format("notion", "ntn_ secret_", r"ntn_@{40,}|secret_(?=@{0,42}\d)@{43}\b",
            "ntn_{d11}{a35}", "secret_{a42}7"),
    _format("figma", "figd_", r"figd_[\w-]{40,}", "figd_{w40}"),
    _format("mapbox", "sk.eyj", r"sk\.eyJ[\w-]{20,}(?:\.[\w-]+)?", "sk.eyJ{w80}.{w22}"),
    # Standards
    _format("jwt", "eyj", r"eyJ[\w-]{8,2000}\.(?:[\w-]{8}|\.[\w-]{8})[\w-]*(?:\.[\w-]+){0,3}",
            "eyJ{w33}.eyJ{w120}.{w43}", "eyJ{w40}..{w16}.{w80}.{w22}"),
    # A PEM private key encoded once more in base64, as Kubernetes keeps them.
    _format("private-key", "ls0tls1crudjti",
            r"LS0tLS1CRUdJTi(?:BQUklWQVRF|BSU0EgUFJJVkFU|BFQyBQUklWQVRF|BPUEVOU1NIIFBS)"
            r"[A-Za-z0-9+/]{40,}=*", "LS0tLS1CRUdJTiBQUklWQVRF{b300}"),
)
# fmt: on
