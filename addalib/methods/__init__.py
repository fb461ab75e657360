"""Adaptation methods by name. A new one takes a file here, this line and its name in settings."""

from addalib.methods.adda import Adda

METHODS = {"adda": Adda}
