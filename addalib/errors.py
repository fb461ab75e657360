"""The one error that addalib raises on purpose."""


class AddalibError(Exception):
    """A problem that the user can mend. The message names the cause and the next step."""
