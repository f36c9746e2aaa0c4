from view.reports import generated, halo, made, story  # noqa: F401
