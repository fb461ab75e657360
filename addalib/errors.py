"""The one error that addalib raises on purpose."""

import errno


class AddalibError(Exception):
    """A problem that the user can mend. The message names the cause and the next step."""


def explain(error: BaseException) -> str:
    """With the next step, for the faults of a disk."""
    step = {
        errno.ENOSPC: "The disk is full. Free some space, and run the same command again.",
        errno.EDQUOT: "The disk quota is used up. Free some space, and run the same command again.",
        errno.EROFS: "Choose a folder that you may write to.",
        errno.EACCES: "Change its permissions, or choose another folder.",
    }.get(getattr(error, "errno", 0))
    return f"{error}. {step}" if step else str(error)
