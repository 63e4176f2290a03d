"""Tasks, batches and protocols, against Tavern and hand-written code."""

import suites
from sides import RUNS, Side, ours


def comparisons():
    """(name, our side, the other side, its name, runs)"""
    s, hand = suites, "hand-written"
    yield (
        "1,000 tasks, no cache",
        ours(s.tasks(1000), cold=True),
        Side(s.tavern_tests(1000), "tavern", cold=True),
        "Tavern",
        RUNS,
    )
    yield "1,000 tasks, run again", ours(s.tasks(1000)), Side(s.python_tests(1000)), hand, 2 * RUNS
    yield "batch of 5,000 at concurrency 50", ours(s.batch(5000)), Side(s.gather(5000)), "asyncio.gather", RUNS
    yield "no starmaps, 1 empty test", ours(s.empty_tests(1)), Side(s.empty_tests(1)), "no plugin", 10 * RUNS
    yield "no starmaps, 1,000 empty tests", ours(s.empty_tests(1000)), Side(s.empty_tests(1000)), "no plugin", 4 * RUNS
    yield "one task", ours(s.tasks(1)), Side(s.tavern_tests(1), "tavern"), "Tavern", 2 * RUNS
    for name, make, small in (
        ("tasks", s.tasks, 1000),
        ("items", s.batch, 2000),
        ("events", s.events, 5000),
        ("body", s.body, 5),
    ):
        yield f"ten times the {name}", ours(make(small * 10)), ours(make(small)), "a tenth", 3
    for name, count, make, by_hand in (
        ("50,000 SSE events", 50_000, s.events, s.events_by_hand),
        ("20,000 WebSocket messages", 20_000, s.messages, s.messages_by_hand),
        ("50 MB body with a filter", 50, s.body, s.body_by_hand),
        ("200 mails sent", 200, s.mails, s.mails_by_hand),
        ("200 mails fetched", 200, s.mailbox, s.mailbox_by_hand),
        ("200 FTP files", 200, s.uploads, s.uploads_by_hand),
        ("1,000 TCP exchanges", 1000, s.lines, s.lines_by_hand),
        ("1,000 UDP exchanges", 1000, s.datagrams, s.datagrams_by_hand),
        ("10,000 CSV rows", 10_000, s.rows, s.rows_by_hand),
        ("1,000 tests on the starmap fixture", 1000, s.through_fixture, s.python_tests),
    ):
        yield name, ours(make(count)), Side(by_hand(count)), hand, 3 if "CSV" in name else RUNS
    yield (
        "collecting 1,000 tasks",
        ours(s.tasks(1000), "--co"),
        Side(s.python_tests(1000), options=("--co",)),
        hand,
        RUNS,
    )
    pick = ("-k", "user_12345")
    yield "-k for one of 20,000", ours(s.tasks(20_000), *pick), Side(s.python_tests(20_000), options=pick), hand, 3
    yield (
        "rendering 1,000 tasks",
        ours(s.tasks(1000), "--starmap-render"),
        Side(s.python_tests(1000)),
        "hand-written run",
        RUNS,
    )
    yield (
        "1,000 tasks that fail",
        ours(s.tasks(1000, "Bob"), exit_code=1),
        Side(s.python_tests(1000, "Bob"), exit_code=1),
        hand,
        3,
    )


def loads():
    yield "load: 20,000 tasks", ours(suites.tasks(20_000))
    yield "load: batch of 20,000 at concurrency 200", ours(suites.batch(20_000, 200))
