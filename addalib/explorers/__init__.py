"""Widgets for JupyterLab. The batch notebooks never import them: they do not export to HTML."""
