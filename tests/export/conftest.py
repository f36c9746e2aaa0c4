from view.invented import invented  # noqa: F401
from view.reports import generated, halo, made, story  # noqa: F401
