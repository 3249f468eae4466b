"""What a check raises."""


class Mismatch(AssertionError):
    """The device does not compute what the reference computes."""

    cause = ""  # why it failed, such as "values" or "aliasing"
    case = ""  # the smallest call that fails in the same way, as a case id
    op = ""  # from check_model: the first wrong op
    module = ""  # from check_model: its module, as named_modules() names it


class Unverified(RuntimeError):
    """Nothing was checked, for the reason given. Under pytest, this skips the test."""


class DeviceUnavailable(Unverified):
    """The device is absent or does not work."""


class UnverifiedWarning(UserWarning):
    """Nothing failed, but a part could not be checked."""
