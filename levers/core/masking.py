"""Hides e-mail addresses, card numbers and secrets before text is judged or stored."""

import hmac
import re
from itertools import accumulate

# No letters, so that no keyword can match what stands in for a masked span.
MASK = "[•••]"

# Each pattern can start only at the edge of a run of its characters, which keeps it linear.
_EMAIL = re.compile(r"(?<![\w.%+'-])[\w.%+'-]++@[\w-]++(?:\.[\w-]++)+")
_ASCII_EMAIL = re.compile(_EMAIL.pattern, re.ASCII)
_DIGIT_RUN = re.compile(r"\d(?:[ .\-\u00a0]{0,3}\d){12,}+")
_DIGIT_GROUP = re.compile(r"\d+")
_LONGEST_CHECKED_RUN = 64  # A longer run of digits nearly always holds a stretch that passes.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,50}-----|\Z)", re.DOTALL
)
_ISSUED_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])"
    r"(?:[sprw]k[-_]|sl[gt]_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|AKIA|ASIA|AIza|eyJ)"
    r"[A-Za-z0-9_+/=.-]{12,}"
)
_SHORTEST_TOKEN = 15
_PASSWORD = (
    "contraseña",
    "mot de passe",
    "senha",
    "пароль",
    "密码",
    "密碼",
    "パスワード",
    "비밀번호",
)
_LABELS = (*_PASSWORD, "pass", "pwd", "secret", "token", "key", "bearer", "basic ", "://")
_LABELLED = re.compile(
    r"""
    (?P<label>
        (?:pass(?:wor[dt]|wd|code|phrase)|pwd|secret|token|(?:api|access|secret)[ _-]?key|PASSWORD)
        [\s"'*`]{0,20}+ [:=：] (?:\*\*|>)? \s{0,20}+
      | (?:pass(?:word|code|phrase)|api[ _-]?key)\ is:?\s++
        (?!(?:not|no|too|still|being|wrong|in(?:correct|valid)|expired|missing|required)\b)
      | bearer\ (?=\S{16})
      | authorization["']?:\ ["']?basic\s
    )(?:"[^"\n]{1,200}"|'[^'\n]{1,200}'|\S+)
    | (?P<login>://[^\s:/@]{0,100}:)[^\s@/]{1,200}(?=@)
    """.replace("PASSWORD", "|".join(map(re.escape, _PASSWORD))),
    re.IGNORECASE | re.VERBOSE,
)


def mask(text: str) -> str:
    """Each costly pattern runs only if a cheap test says that it could match."""
    folded = text.lower()
    if any(label in folded for label in _LABELS):
        text = _LABELLED.sub(rf"\g<label>\g<login>{MASK}", _PRIVATE_KEY.sub(MASK, text))
    if "@" in text:
        # ASCII first, so that Chinese or Japanese text next to an address is not taken with it.
        text = _EMAIL.sub(MASK, _ASCII_EMAIL.sub(MASK, text))
    if max(map(len, text.split()), default=0) >= _SHORTEST_TOKEN:
        text = _ISSUED_TOKEN.sub(MASK, text)
    # PostgreSQL cannot store NUL.
    return _DIGIT_RUN.sub(_mask_card, text).replace("\0", " ")


def pseudonym(secret: str, tenant_id: int, end_user: str) -> str:
    """What stands for an end user in telemetry. It differs from tenant to tenant."""
    if not end_user:
        return ""
    return hmac.digest(secret.encode(), f"{tenant_id}:{end_user}".encode(), "sha256").hex()[:32]


def _mask_card(run: re.Match[str]) -> str:
    """Hide a run of digit groups if any stretch of it is a card: an expiry date may adjoin one."""
    if len(run[0]) > _LONGEST_CHECKED_RUN:
        return MASK
    groups = _DIGIT_GROUP.findall(run[0])
    for start in range(len(groups)):
        for digits in accumulate(groups[start : start + 19]):
            if 13 <= len(digits) <= 19 and _passes_luhn(digits):
                return MASK
    return run[0]


def _passes_luhn(digits: str) -> bool:
    plain = sum(map(int, digits[-1::-2]))
    doubled = sum(sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return (plain + doubled) % 10 == 0
