# The default, named in pytest.ini. Here conftest.py supplies base_url and the login.
timeout: 10
slowest_ms: 5000
