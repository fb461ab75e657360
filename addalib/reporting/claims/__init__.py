"""The paper's claims as checks on records. Importing a module registers its claims."""

from addalib.reporting.claims import accuracies, figures

__all__ = ["accuracies", "figures"]
