"""A loss's old `size_average` and `reduce`, for the modules and for the extension's functions."""


def legacy_get_string(size_average: bool | None, reduce: bool | None) -> str:
    """The `reduction` that they amount to. One that is None counts as true."""
    if reduce is not None and not reduce:
        return "none"
    return "mean" if size_average is None or size_average else "sum"
