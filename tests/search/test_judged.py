"""Ranking, guarded by queries about a small made-up history. The sessions, queries and labels are model-written.

The sessions share their words on purpose, and each ends with a long turn that mentions a little of everything.
"""

from clawgs_store.search.engine import search
from transcripts import Claude

# A prompt, a command with its output, and the outcome.
SESSIONS = {
    "rules": (
        "The app dies at startup on a fresh checkout",
        ("python -m shop", "FileNotFoundError: [Errno 2] No such file or directory: '/srv/shop/rules/base.yml'"),
        "It crashed because the rules folder was missing. loadPricingRules now treats that as having no rules.",
    ),
    "rules order": (
        "Which pricing rule wins when two apply?",
        ("ls rules", "base.yml sale.yml"),
        "Rules are read from the folder in name order, and the last one wins.",
    ),
    "rounding": (
        "Totals are a cent off for some carts",
        ("pytest tests/test_cart.py", "AssertionError: expected 1999 but the total was 1998"),
        "computeCartTotal rounded each line before adding tax. It now rounds once, at the end.",
    ),
    "empty cart": (
        "Show a message when the cart is empty",
        ("npm test", "12 passing"),
        "An empty cart now shows a hint, and the total is hidden.",
    ),
    "migration": (
        "Deploys hang at the database step",
        ("alembic upgrade head", "ERROR: canceling statement due to lock timeout on relation orders"),
        "Two migrations both locked the orders table. The index is now built concurrently.",
    ),
    "backup": (
        "Add a nightly backup of the database",
        ("pg_dump shop", "dumped 41 tables"),
        "A timer dumps the database each night and keeps thirty copies.",
    ),
    "login": (
        "The login test fails about one run in ten",
        ("pytest -k login", "TimeoutError: waiting for selector '#welcome' exceeded 5000 ms"),
        "It was flaky because the session cookie expired during slow runs. The test now freezes the clock.",
    ),
    "password": (
        "Let people reset a password from the login page",
        ("pytest -k reset", "4 passed"),
        "The reset link is sent by email and expires after an hour.",
    ),
    "webhook": (
        "Customers were charged twice yesterday",
        ("grep evt_ logs", "payment webhook evt_81 delivered, attempt 2"),
        "The provider retries webhooks, and we handled each delivery. An idempotency key now drops duplicates.",
    ),
    "email": (
        "Receipts land in spam",
        ("dig TXT shop.example", "v=spf1 -all"),
        "The SPF record forbade our mail provider. Emails are now signed with DKIM too.",
    ),
    "images": (
        "The product page takes six seconds to load",
        ("du -sh static", "212M static"),
        "We were sending full-size photos. makeThumbnailSet now writes three smaller sizes on upload.",
    ),
    "export": (
        "Accounting says names look garbled in the orders CSV",
        ("file orders.csv", "UTF-8 Unicode text"),
        "Excel guessed the wrong encoding. The export now starts with a byte order mark.",
    ),
}
CHATTER = (
    "Status: the cart, login, database and email tests pass. The rules folder, orders table, product page, export and "
    "deploy scripts are unchanged. No crash, timeout or missing total was seen. "
) + "Other work went on as planned, with nothing more to report. " * 60

JUDGED = {
    "How did we fix the crash when the rules folder is missing?": "rules",
    "app dying on startup": "rules",
    "PricingRules": "rules",
    "FileNotFoundError: [Errno 2] No such file or directory: '/home/me/rules/sale.yml'": "rules",
    "what order are the rules applied in": "rules order",
    "why was the cart total off by a cent": "rounding",
    "CartTotal": "rounding",
    "tax rounding": "rounding",
    "AssertionError: expected 500 but the total was 499": "rounding",
    "what do we display for empty carts": "empty cart",
    "migration locking orders": "migration",
    "why did the deploy hang": "migration",
    "concurently": "migration",
    "how many database backups do we keep": "backup",
    "flaky login test": "login",
    "the test where cookies were expiring": "login",
    "when does the password reset link expire": "password",
    "customer charged two times because of a retried webhook": "webhook",
    "idempotancy": "webhook",
    "why were our emails going to spam": "email",
    "slow product page with huge photos": "images",
    "thumbnail sizes": "images",
    "garbled characters when opening the export in Excel": "export",
    "csv encoding": "export",
}
UNRELATED = ["how do I prune apple trees", "kubernetes ingress certificate", "giraffe", "the page of a violin sonata"]


def test_the_judged_queries_put_their_session_first(store):
    transcripts = {
        name: Claude(number).user(prompt).run(*command).say(outcome).user("Status?").say(CHATTER)
        for number, (name, (prompt, command, outcome)) in enumerate(SESSIONS.items(), 1)
    }
    db = store(*transcripts.values())
    name_of = {transcript.id: name for name, transcript in transcripts.items()}

    def first(words):
        return next((name_of[found.session["session_id"]] for found in search(db, words).sessions), None)

    assert {words: first(words) for words in JUDGED} == JUDGED
    assert list(map(first, UNRELATED)) == [None] * len(UNRELATED)
