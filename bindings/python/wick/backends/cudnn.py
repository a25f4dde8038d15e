"""cuDNN's switches, which scripts may set. None matters: wick's convolutions are its own, and are
deterministic."""

enabled = True
benchmark = False
deterministic = False
allow_tf32 = False


def is_available() -> bool:
    return False


def version() -> int | None:
    return None
