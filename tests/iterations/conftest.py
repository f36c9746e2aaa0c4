from predict.conftest import blank, written  # noqa: F401
