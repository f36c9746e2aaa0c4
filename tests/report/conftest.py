from report.released import archive, released  # noqa: F401
