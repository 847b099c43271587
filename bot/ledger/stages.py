"""What the figures take each stage to mean. Any other stage is plain work."""

CHECKS = frozenset({"check", "test", "verify", "verification"})
VERIFICATION = CHECKS | {"proof", "gate"}
FINAL_PURPOSES = frozenset({"final_gate", "final"})  # like the stage `gate`, never waste
IDLE = frozenset({"wait", "verdict", "command", "handoff"})  # time passes, and the step does not move
OPINIONS = frozenset({"verdict", "review", "wait", "command"})  # their `failed` is no broken run
FAILURES = frozenset({"failed", "retry"})
WAITING_VERDICTS = {
    "out_of_sequence": "dependency",
    "waiting": "wait",
    "wait_expired": "wait",
    "review_pending": "review",
}
