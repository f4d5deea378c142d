"""Credentials that are known by their own shape: tokens with a service's prefix, and private keys."""

import re
import string
from collections.abc import Iterator

from clawgs_store.export.masking.values import NEXT_LINE, Secret

PRIVATE_KEY = "private key"
_BODY = r"[\w-]"
_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-f]"
_BASE64 = "[A-Za-z0-9+/=]"
# Keeps a short prefix from matching a name such as `sk-learn-compatible-estimators`.
_NOT_WORDS = rf"(?={_BODY}{{0,60}}?(?:[A-Z]|\d[a-z]|\d\d))"

# Each token must hold a run of `_SHORTEST_RUN` word characters, dots and dashes. The first that matches wins.
TOKENS = {
    "Anthropic key": rf"sk-ant-{_BODY}{{20,}}",
    "OpenRouter key": rf"sk-or-{_BODY}{{20,}}",
    "OpenAI-style key": rf"sk-(?!ecdsa-|ssh-){_NOT_WORDS}{_BODY}{{20,}}",
    "Stripe-style key": rf"[sr]k_(?:live|test|prod)_\w{{16,}}|sk_{_ALNUM}{{32,}}",
    "webhook secret": rf"whsec_{_BASE64}{{20,}}",
    "Groq key": r"gsk_\w{40,}",
    "xAI key": rf"xai-{_ALNUM}{{32,}}",
    "Perplexity key": rf"pplx-{_ALNUM}{{32,}}",
    "Cerebras key": rf"csk-{_ALNUM}{{32,}}",
    "NVIDIA key": rf"nvapi-{_BODY}{{32,}}",
    "Replicate token": rf"r8_{_ALNUM}{{30,}}",
    "Hugging Face token": rf"(?:hf|api_org)_{_ALNUM}{{30,}}",
    "LangSmith key": r"lsv2_(?:pt|sk)_\w{30,}",
    "Pinecone key": r"pcsk_\w{30,}",
    "Tavily key": rf"tvly-{_NOT_WORDS}{_BODY}{{24,}}",
    "GitHub token": r"gh[pousr]_\w{20,}|github_pat_\w{20,}",
    "GitLab token": rf"gl(?:pat|dt|rt|ptt|cbt|ft|oas|soat|imt|agent)-{_BODY}{{16,}}(?:\.\w+)*|GR1348941{_BODY}{{20,}}",
    "Atlassian token": r"AT(?:ATT3|CTT3|BB)[\w=-]{28,}",
    "Slack token": r"xox[a-z][-.][A-Za-z0-9.-]{10,}|xapp-\d-[A-Za-z0-9-]{16,}",
    "Discord bot token": rf"[MNO]{_ALNUM}{{23,27}}\.{_BODY}{{6}}\.{_BODY}{{27,}}",
    "Telegram bot token": rf"(?:(?<=\d{{8}}:)AA{_BODY}{{32,}})",
    "AWS key": rf"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}}\b|(?:ABSK|IQoJb3JpZ2lu|FwoGZXIvYXdz){_BASE64}{{60,}}",
    "Google key": rf"AIza{_BODY}{{30,}}|GOCSPX-{_BODY}{{20,}}|ya29\.[\w.-]{{20,}}|(?<=1//)0{_BODY}{{40,}}",
    "Azure client secret": r"[\w.~-]{3}\dQ~[\w.~-]{31,34}",
    "Alibaba Cloud key": rf"LTAI{_ALNUM}{{16,20}}\b",
    "DigitalOcean token": rf"do[opr]_v1_{_HEX}{{40,}}",
    "Heroku key": rf"HRKU-{_BODY}{{30,}}",
    "Fly.io token": rf"fo1_{_BODY}{{40,}}|fm[12][ar]?_[\w+/=-]{{80,}}",
    "Netlify token": rf"nf[pcoub]_{_ALNUM}{{30,}}",
    "Vercel token": rf"vc[pikar]_{_ALNUM}{{24,}}|vercel_blob_rw_\w{{30,}}",
    "Render key": rf"rnd_{_ALNUM}{{24,}}",
    "Supabase key": rf"sbp_\w{{36,}}|sb_secret_{_BODY}{{20,}}",
    "PlanetScale token": r"pscale_(?:tkn|pw|oauth)_[\w=.-]{30,}",
    "Neon credential": rf"napi_{_ALNUM}{{40,}}",
    "Databricks token": rf"dapi{_HEX}{{32}}(?:-\d)?",
    "Vault token": rf"hv[sbr]\.{_NOT_WORDS}{_BODY}{{24,}}",
    "Terraform token": rf"{_ALNUM}{{14}}\.atlasv1\.[\w=-]{{40,}}",
    "Pulumi token": rf"pul-{_HEX}{{40}}",
    "Doppler token": rf"dp\.(?:pt|st|sa|ct|scim|audit)\.(?:{_BODY}{{1,40}}\.)?{_ALNUM}{{40,}}",
    "1Password token": r"ops_eyJ[\w+/=-]{40,}",
    "Tailscale key": rf"tskey-{_NOT_WORDS}{_BODY}{{20,}}",
    "Docker token": rf"dckr_(?:pat|oat)_{_BODY}{{20,}}",
    "npm token": rf"npm_{_ALNUM}{{30,}}",
    "PyPI token": rf"pypi-Ag{_BODY}{{30,}}",
    "RubyGems key": rf"rubygems_{_HEX}{{48}}",
    "NuGet key": r"oy2[a-z0-9]{43}\b",
    "Artifactory key": rf"(?:AKCp|cmVmdGtu){_ALNUM}{{50,}}",
    "CircleCI token": r"CCIP(?:AT|RJ)_\w{40,}",
    "Buildkite token": rf"bk(?:ua|ct)_{_ALNUM}{{40,}}",
    "SonarQube token": rf"sq[uap]_{_HEX}{{40}}",
    "Sourcegraph token": r"sgp_\w{40,}",
    "Sentry token": r"sntry[su]_[\w+/=]{40,}",
    "Grafana token": r"glc_[\w+/=]{32,}|glsa_\w{32,}",
    "New Relic key": rf"NR(?:AK|II|AA)-{_BODY}{{27,}}",
    "PostHog key": rf"phx_{_ALNUM}{{40,}}",
    "Postman key": rf"PMAK-{_BODY}{{40,}}",
    "Linear key": rf"lin_(?:api|oauth)_{_ALNUM}{{32,}}",
    "Notion token": rf"(?:ntn|secret)_{_ALNUM}{{40,}}",
    "Figma token": rf"figd_{_BODY}{{36,}}",
    "Airtable token": rf"pat{_ALNUM}{{14}}\.{_HEX}{{64}}",
    "HubSpot token": r"pat-(?:na|eu)\d-[0-9a-f-]{36}",
    "Shopify token": rf"shp(?:at|ca|pa|ss)_{_ALNUM}{{32,}}",
    "Square token": rf"sq0(?:atp|csp)-{_BODY}{{22,}}",
    "Twilio key": rf"SK{_HEX}{{32}}\b",
    "SendGrid key": rf"SG\.{_BODY}{{16,32}}\.{_BODY}{{20,}}",
    "Mailgun key": rf"key-{_HEX}{{32}}\b",
    "Mailchimp key": rf"{_HEX}{{32}}-us\d\d?\b",
    "Brevo key": rf"x(?:key|smtp)sib-{_BODY}{{60,}}",
    "Resend key": rf"re_{_ALNUM}{{8}}_{_ALNUM}{{24}}\b",
    "age key": r"AGE-SECRET-KEY-1\w{40,}",
    "JSON Web Token": rf"eyJ{_BODY}{{8,1000}}+\.{_BODY}{{8,}}+(?:\.{_BODY}*)?",
    # The first line of a private key's file, once the whole file is in Base64.
    PRIVATE_KEY: rf"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI|FTkNSWVBU){_BASE64}+",
}
_SHORTEST_RUN = 20
# Looking for runs first spares most of the text the slow alternation of all tokens.
_RUN_CHARACTERS = f"{string.ascii_letters}{string.digits}_.~-+/".encode()
_TO_RUNS = bytes(ord("x") if byte in _RUN_CHARACTERS else ord(" ") for byte in range(256))
_RUN = re.compile(b"x" * _SHORTEST_RUN + b"x*")
_HAS_NOISE = re.compile(r"[0-9]|[A-Z][A-Za-z]?[A-Z]")
# A token starts a word, or follows the `\n` of a JSON string, a colour code, a `%20` or the `-p` of a command.
_STARTS_WORD = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[0-9\[]m)|(?<=%[0-9A-F]{2})|(?<=\s-[a-z]))"
# Each group ends its alternative, so that `re` can reject the alternative by its first character.
_TOKEN = re.compile(_STARTS_WORD + "(?:" + "|".join(f"(?:{shape})()" for shape in TOKENS.values()) + ")", re.ASCII)
_KINDS = list(TOKENS)

_KEY_HINTS = ("PRIVATE KEY", "Private-Lines", "IBADANBg", "IBAAKC", "b3BlbnNzaC1rZXkt")
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/]{15,}+=*")
_KEY_HEADER = re.compile(r"(?:BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-+|Private-Lines: )(?!.*-END )", re.DOTALL)
_KEY_FOOTER = re.compile(r"(?:(?!-BEGIN ).)*?-END [A-Z0-9 ]{0,20}PRIVATE KEY", re.DOTALL)
# How RSA and OpenSSH keys start, for an edit or a screen that shows neither a header nor a footer.
_KEY_START = re.compile(r"MII...IBA(?:DANBg|AKC)|b3BlbnNzaC1rZXkt")
_SHORT_LAST_LINE = re.compile(
    rf"""(?:\\n)?["',+ \\]{{0,8}}?(?:{NEXT_LINE}| )["']?{_BASE64}++(?=[\s"',]|\\[nr]|$)(?! \w)"""
)
_SHORT_FIRST_LINE = re.compile(rf"(?:^|{NEXT_LINE})({_BASE64}++){NEXT_LINE}$")
_LONGEST_GAP = 300  # Between two lines of a key there is room for the path and the number that `grep` adds.


def find(text: str) -> Iterator[Secret]:
    """Find the tokens and private keys in ASCII text."""
    position = 0
    for run in _RUN.finditer(text.encode().translate(_TO_RUNS)):
        if run.end() > position and _HAS_NOISE.search(text, *run.span()):
            for token in _TOKEN.finditer(text, max(position, run.start()), run.end() + len("==")):
                # The token may go on past the run, as one with `=` in its middle does.
                whole = _TOKEN.match(text, token.start()) or token
                yield Secret(*whole.span(), _KINDS[(whole.lastindex or 0) - 1])
                position = whole.end()
    if any(hint in text for hint in _KEY_HINTS):
        yield from _private_keys(text)


def _private_keys(text: str) -> Iterator[Secret]:
    """Find the blocks of Base64 that a header, a footer or their own first bytes show to be private keys."""
    for start, end in _base64_blocks(text):
        if (
            _KEY_HEADER.search(text, max(0, start - _LONGEST_GAP), start)
            or _KEY_FOOTER.match(text, end, end + _LONGEST_GAP)
            or _KEY_START.search(text, start, end)
        ):
            last_line = _SHORT_LAST_LINE.match(text, end)
            first_line = _SHORT_FIRST_LINE.search(text, max(0, start - _LONGEST_GAP), start)
            yield Secret(
                first_line.start(1) if first_line else start, last_line.end() if last_line else end, PRIVATE_KEY
            )


def _base64_blocks(text: str) -> list[tuple[int, int]]:
    """Join lines of Base64 that follow each other, whatever a diff, a listing or source code has put between them."""
    blocks: list[tuple[int, int]] = []
    for line in _KEY_LINE.finditer(text):
        if line[0].islower() or (len(line[0]) < 40 and not re.search(r"\d", line[0])):
            continue
        gap = text[blocks[-1][1] : line.start()] if blocks else ""
        if blocks and len(gap) <= _LONGEST_GAP and gap.count("\n") <= 3 and "----" not in gap:
            blocks[-1] = (blocks[-1][0], line.end())
        else:
            blocks.append(line.span())
    return blocks
