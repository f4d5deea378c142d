"""Measures masking: the forms that it misses, and its time on hostile text. Run `python benchmarks/masking.py`."""

import random
import string
import time

from clawgs_store.export.masking import mask
from masking_forms import FORMS

TRIES = 20
HOSTILE = [
    *(
        "a",
        "A1",
        "eyJ",
        "sk-",
        "://",
        "://a:",
        "-u ",
        "curl -u a ",
        "login -p ",
        "password",
        "password=",
        "password,\n",
    ),
    *("key=", "key='", 'token="', "key ", "key>", "secret: a(", "pass:\n ", "cookie:a=", "bearer ", "IBAAKC", "key\n"),
    *("PRIVATE KEY-----\n", "IBAAKC1234567890a----", "pwd=a;", "key=a.", "key=1A", "password=$", "password={"),
]


def made_up(kind, chance):
    if kind == "token":
        return "".join(chance.choices(string.ascii_letters + string.digits, k=32))
    return (
        chance.choice(["Maple", "tiger", "Qx", "blueHouse"]) + str(chance.randrange(1000, 9999)) + chance.choice("!xZ_")
    )


def report_misses():
    """A form is missed if any of its made-up credentials survives, as it stands or as the added lines of a diff."""
    chance, missed = random.Random(0), 0
    for kind, forms in FORMS.items():
        for form in forms:
            secrets = [made_up(kind, chance) for _ in range(TRIES)]
            texts = [(secret, form.replace("@@", secret, 1)) for secret in secrets]
            leaks = sum(secret in mask(text) + mask("+" + text.replace("\n", "\n+")) for secret, text in texts)
            if leaks:
                missed += 1
                print(f"missed {leaks:2} of {TRIES}: {form!r}")
    print(f"{missed} of {sum(map(len, FORMS.values()))} forms missed")


def seconds(unit, size):
    text = unit * (size // len(unit))
    start = time.process_time()
    mask(text)
    return time.process_time() - start


def report_hostile_text():
    slowest = sorted(((seconds(unit, 100_000), unit) for unit in HOSTILE), reverse=True)[:5]
    for small, unit in slowest:
        print(f"{unit!r} repeated: {small:.2f} s for 100 kB, {seconds(unit, 1_000_000):.2f} s for 1 MB")


if __name__ == "__main__":
    report_misses()
    report_hostile_text()
