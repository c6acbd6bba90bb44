from tests.proxy_fixture import connect_entry

__all__ = ["connect_entry"]
