from tests.controller.conftest import app, bare_plane

__all__ = ["app", "bare_plane"]
