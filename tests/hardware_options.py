"""The options of `pytest --device URL`. In a conftest, pytest would take their files for tests."""


def pytest_addoption(parser):
    parser.addoption("--device", help="Test the machine at this URL, and nothing else.")
    parser.addoption("--deck", help="With --device: the label table of the notes in its hopper.")
    parser.addoption("--model", help="With --device: a model that knows them.")


def pytest_configure(config):
    if config.getoption("--device"):
        config.args = [str(config.rootpath / "tests/test_machine.py")]
